// Package flatjson reads and writes the commonest kind of record, a JSON object that maps
// to a struct of numbers, strings, booleans and times, faster than a general library can.
//
// It never reports an error. It either does just what encoding/json does, or declines and
// leaves the record to a library.
package flatjson

import (
	"encoding"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"time"
	"unsafe"
)

// Plan is the layout of a flat struct. It is safe for concurrent use.
type Plan struct {
	pointer  reflect.Type // To the struct.
	fields   []field
	byLength [][]int // The fields whose names have each length.
}

type field struct {
	name      string
	label     string // "name":
	offset    uintptr
	size      uintptr
	kind      kind
	omitEmpty bool
}

type kind uint8

const (
	signed kind = iota
	unsigned
	float
	text
	boolean
	instant
)

// plainName matches the names that need no escapes, and whose case folds within ASCII.
var plainName = regexp.MustCompile(`^[-\w.$@ ]+$`)

// PlanFor returns nil unless t is a flat struct.
func PlanFor(t reflect.Type) *Plan {
	if t.Kind() != reflect.Struct || marshalsItself(t) {
		return nil
	}
	l := Plan{pointer: reflect.PointerTo(t)}
	for f := range t.Fields() {
		tag := f.Tag.Get("json")
		if !f.Anonymous && (!f.IsExported() || tag == "-") {
			continue
		}
		name, options, _ := strings.Cut(tag, ",")
		if name == "" {
			name = f.Name
		}
		k, ok := kindOf(f.Type)
		if !ok || f.Anonymous || options != "" && options != "omitempty" || !plainName.MatchString(name) || l.find(name) >= 0 {
			return nil
		}
		for len(l.byLength) <= len(name) {
			l.byLength = append(l.byLength, nil)
		}
		l.byLength[len(name)] = append(l.byLength[len(name)], len(l.fields))
		l.fields = append(l.fields, field{name, `"` + name + `":`, f.Offset, f.Type.Size(), k, options != ""})
	}
	return &l
}

// address returns nil unless v points to the plan's struct.
func (l *Plan) address(v any) unsafe.Pointer {
	if reflect.TypeOf(v) != l.pointer {
		return nil
	}
	return reflect.ValueOf(v).UnsafePointer()
}

// find returns the number of the field that an ASCII key names, in any case, or -1.
func (l *Plan) find(key string) int {
	if len(key) < len(l.byLength) {
		for _, i := range l.byLength[len(key)] {
			if name := l.fields[i].name; name[0]|0x20 == key[0]|0x20 && strings.EqualFold(name, key) {
				return i
			}
		}
	}
	return -1
}

func kindOf(t reflect.Type) (kind, bool) {
	switch v := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time]():
		return instant, true
	case t == reflect.TypeFor[json.Number]() || marshalsItself(t):
		return 0, false
	case v.CanInt():
		return signed, true
	case v.CanUint():
		return unsigned, true
	case v.CanFloat():
		return float, true
	case t.Kind() == reflect.String:
		return text, true
	}
	return boolean, t.Kind() == reflect.Bool
}

func marshalsItself(t reflect.Type) bool {
	switch reflect.New(t).Interface().(type) {
	case json.Marshaler, json.Unmarshaler, encoding.TextMarshaler, encoding.TextUnmarshaler:
		return true
	}
	return false
}
