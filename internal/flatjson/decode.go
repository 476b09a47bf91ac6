package flatjson

import (
	"strconv"
	"time"
	"unicode/utf8"
	"unsafe"

	gojson "github.com/goccy/go-json"
)

// Decode sets the fields of *value that data names. If it declines, it may have set some.
func (l *Plan) Decode(data []byte, value any) bool {
	v, i := l.address(value), skipSpace(data, 0)
	if v == nil || at(data, i) != '{' {
		return false
	}
	i = skipSpace(data, i+1)
	for expected, more := 0, at(data, i) != '}'; more; {
		// Most writers keep the struct's order, so one comparison usually finds the field.
		number, end := expected, declined
		if expected < len(l.fields) {
			end = skipWord(data, i, l.fields[expected].label)
		}
		if end == declined {
			if number, end = l.readKey(data, i); end == declined {
				return false
			}
		}
		if i = skipSpace(data, end); number < 0 || at(data, i) == 'n' {
			i = skipValue(data, i, 0)
		} else {
			f := &l.fields[number]
			i = f.read(data, i, unsafe.Add(v, f.offset))
		}
		if number >= 0 {
			expected = number + 1
		}
		i = skipSpace(data, i)
		if more = at(data, i) == ','; more {
			i = skipSpace(data, i+1)
		}
	}
	return at(data, i) == '}' && skipSpace(data, i+1) == len(data)
}

// readKey returns the number of the field that a key names, or -1, and the end of its colon.
func (l *Plan) readKey(data []byte, i int) (number, end int) {
	quote := plainEnd(data, i+1)
	colon := skipSpace(data, quote+1)
	if at(data, i) != '"' || at(data, quote) != '"' || at(data, colon) != ':' {
		return -1, declined
	}
	return l.find(view(data[i+1 : quote])), colon + 1
}

// view must not outlive b.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (f *field) read(data []byte, i int, to unsafe.Pointer) int {
	switch f.kind {
	case signed, unsigned:
		return f.readInteger(data, i, to)
	case text:
		return readString(data, i, (*string)(to))
	case float:
		return f.readFloat(data, i, to)
	case boolean:
		if *(*bool)(to) = at(data, i) == 't'; *(*bool)(to) {
			return skipWord(data, i, "true")
		}
		return skipWord(data, i, "false")
	}
	end, _, _ := skipString(data, i)
	if end == declined || (*time.Time)(to).UnmarshalJSON(data[i:end]) != nil {
		return declined
	}
	return end
}

// readInteger stops at a fraction or an exponent, where the caller then finds no comma.
func (f *field) readInteger(data []byte, i int, to unsafe.Pointer) int {
	negative := f.kind == signed && at(data, i) == '-'
	if negative {
		i++
	}
	start, n := i, uint64(0)
	for ; i < len(data) && data[i]-'0' <= 9; i++ {
		n = n*10 + uint64(data[i]-'0')
	}
	const safeDigits = 19 // Any more can overflow.
	if digits := i - start; digits == 0 || digits > safeDigits || digits > 1 && data[start] == '0' {
		return declined
	}
	most := ^uint64(0) >> (64 - 8*f.size)
	if f.kind == signed {
		if most >>= 1; negative {
			most++
		}
	}
	if n > most {
		return declined
	}
	if negative {
		n = -n
	}
	switch f.size {
	case 8:
		*(*uint64)(to) = n
	case 4:
		*(*uint32)(to) = uint32(n)
	case 2:
		*(*uint16)(to) = uint16(n)
	default:
		*(*uint8)(to) = uint8(n)
	}
	return i
}

func (f *field) readFloat(data []byte, i int, to unsafe.Pointer) int {
	end := skipNumber(data, i)
	if end == declined {
		return declined
	}
	x, err := strconv.ParseFloat(view(data[i:end]), 8*int(f.size))
	switch {
	case err != nil:
		return declined
	case f.size == 4:
		*(*float32)(to) = float32(x)
	default:
		*(*float64)(to) = x
	}
	return end
}

func readString(data []byte, i int, to *string) int {
	end, escaped, wide := skipString(data, i)
	switch {
	case end == declined:
	case !escaped && (!wide || utf8.Valid(data[i:end])):
		*to = string(data[i+1 : end-1])
	case gojson.Unmarshal(data[i:end], to) != nil:
		return declined
	}
	return end
}
