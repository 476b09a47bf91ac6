package flatjson

import (
	"encoding/binary"
	"math"
	"strconv"
	"time"
	"unicode/utf8"
	"unsafe"
)

// Append adds the JSON of *value to dst, or declines and returns nil.
func (l *Plan) Append(dst []byte, value any) []byte {
	v := l.address(value)
	if v == nil {
		return nil
	}
	dst = append(dst, '{')
	start := len(dst)
	for i := range l.fields {
		f := &l.fields[i]
		from := unsafe.Add(v, f.offset)
		if f.omitEmpty && f.empty(from) {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if dst = f.append(append(dst, f.label...), from); dst == nil {
			return nil
		}
	}
	return append(dst, '}')
}

func (f *field) empty(from unsafe.Pointer) bool {
	switch f.kind {
	case text:
		return *(*string)(from) == ""
	case float:
		return f.float(from) == 0
	}
	return f.kind != instant && f.bits(from) == 0
}

func (f *field) bits(from unsafe.Pointer) uint64 {
	switch f.size {
	case 8:
		return *(*uint64)(from)
	case 4:
		return uint64(*(*uint32)(from))
	case 2:
		return uint64(*(*uint16)(from))
	}
	return uint64(*(*uint8)(from))
}

func (f *field) float(from unsafe.Pointer) float64 {
	if f.size == 4 {
		return float64(*(*float32)(from))
	}
	return *(*float64)(from)
}

func (f *field) append(dst []byte, from unsafe.Pointer) []byte {
	switch f.kind {
	case signed:
		spare := 64 - 8*f.size
		return strconv.AppendInt(dst, int64(f.bits(from)<<spare)>>spare, 10)
	case unsigned:
		return strconv.AppendUint(dst, f.bits(from), 10)
	case text:
		return appendString(dst, *(*string)(from))
	case boolean:
		return strconv.AppendBool(dst, *(*bool)(from))
	case float:
		// Near these bounds and past them, encoding/json writes an exponent or refuses.
		if x := f.float(from); x == 0 || math.Abs(x) > 2e-6 && math.Abs(x) < 9e20 {
			return strconv.AppendFloat(dst, x, 'f', -1, 8*int(f.size))
		}
		return nil
	}
	dst, err := (*time.Time)(from).AppendText(append(dst, '"'))
	if err != nil {
		return nil
	}
	return append(dst, '"')
}

// appendString declines a string that needs escapes.
func appendString(dst []byte, s string) []byte {
	b := unsafe.Slice(unsafe.StringData(s), len(s))
	for len(b) > 0 {
		if len(b) >= 8 {
			w := binary.LittleEndian.Uint64(b)
			if (w|below(w, ' ')|equal(w, '"')|equal(w, '\\')|equal(w, '<')|equal(w, '>')|equal(w, '&'))&highBits == 0 {
				b = b[8:]
				continue
			}
		}
		r, size := utf8.DecodeRune(b)
		if r < ' ' || r == '"' || r == '\\' || r == '<' || r == '>' || r == '&' || r == utf8.RuneError || r == '\u2028' || r == '\u2029' {
			return nil
		}
		b = b[size:]
	}
	return append(append(append(dst, '"'), s...), '"')
}
