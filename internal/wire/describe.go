package wire

import (
	"encoding/json"
	"reflect"
)

// A description is a JSON array of shapes, the described type first. Shapes
// refer to one another by index, which is how a recursive type stays finite.
// Savepoints store descriptions, so the names here must not change.
type shape struct {
	Kind   string       `json:"kind"`
	Binary bool         `json:"binary,omitempty"` // As a value, it marshals itself.
	Width  int          `json:"width,omitempty"`  // Of an integer in a key, in bytes.
	Len    int          `json:"len,omitempty"`    // Of an array.
	Key    int          `json:"key,omitempty"`    // Of a map.
	Elem   int          `json:"elem,omitempty"`   // Of an array, slice, map or pointer.
	Fields []shapeField `json:"fields,omitempty"`
}

type shapeField struct {
	Name string `json:"name"`
	Tag  string `json:"tag,omitempty"` // The `weir` tag, which only values heed.
	Type int    `json:"type"`
}

const (
	shapeBool    = "bool"
	shapeInt     = "int"
	shapeUint    = "uint"
	shapeFloat   = "float"
	shapeComplex = "complex"
	shapeString  = "string"
	shapeTime    = "time"
	shapeArray   = "array"
	shapeSlice   = "slice"
	shapeMap     = "map"
	shapePointer = "pointer"
	shapeStruct  = "struct"
	shapeOpaque  = "opaque"
)

// Describe returns T as its codecs see it, in JSON that is enough to read T's
// bytes without T. It holds no names of types, so renaming or moving a type
// does not change it.
func Describe[T any]() string { return DescribeType(reflect.TypeFor[T]()) }

// DescribeType is [Describe] for a type that is known at run time.
func DescribeType(t reflect.Type) string {
	_, unfit := keyParts(nil).add(t, 0)
	d := describer{mayBeKey: unfit == nil, indexes: make(map[reflect.Type]int)}
	d.add(t)
	text, err := json.Marshal(d.shapes)
	if err != nil {
		panic(err)
	}
	return string(text)
}

type describer struct {
	// mayBeKey keeps what only the key codec sees: skipped fields, and the
	// insides of types that marshal themselves.
	mayBeKey bool
	shapes   []shape
	indexes  map[reflect.Type]int
}

func (d *describer) add(t reflect.Type) int {
	i, begun := d.indexes[t]
	if !begun {
		i = len(d.shapes)
		d.indexes[t], d.shapes = i, append(d.shapes, shape{})
		binary := kindOf(t) == kindBinary
		s := shape{Kind: shapeOpaque}
		if !binary || d.mayBeKey {
			s = d.shape(t)
		}
		s.Binary = binary
		d.shapes[i] = s
	}
	return i
}

func (d *describer) shape(t reflect.Type) shape {
	switch t.Kind() {
	case reflect.Bool:
		return shape{Kind: shapeBool}
	case reflect.Int:
		return shape{Kind: shapeInt, Width: 8}
	case reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return shape{Kind: shapeInt, Width: int(t.Size())}
	case reflect.Uint, reflect.Uintptr:
		return shape{Kind: shapeUint, Width: 8}
	case reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return shape{Kind: shapeUint, Width: int(t.Size())}
	case reflect.Float32, reflect.Float64:
		return shape{Kind: shapeFloat}
	case reflect.Complex64, reflect.Complex128:
		return shape{Kind: shapeComplex}
	case reflect.String:
		return shape{Kind: shapeString}
	case reflect.Array:
		return shape{Kind: shapeArray, Len: t.Len(), Elem: d.add(t.Elem())}
	case reflect.Slice:
		return shape{Kind: shapeSlice, Elem: d.add(t.Elem())}
	case reflect.Map:
		return shape{Kind: shapeMap, Key: d.add(t.Key()), Elem: d.add(t.Elem())}
	case reflect.Pointer:
		return shape{Kind: shapePointer, Elem: d.add(t.Elem())}
	case reflect.Struct:
		if isTime(t) {
			return shape{Kind: shapeTime}
		}
		s := shape{Kind: shapeStruct}
		for f := range t.Fields() {
			if tag := f.Tag.Get("weir"); f.Name != "_" && (tag != "-" || d.mayBeKey) {
				s.Fields = append(s.Fields, shapeField{Name: f.Name, Tag: tag, Type: d.add(f.Type)})
			}
		}
		return s
	}
	return shape{Kind: shapeOpaque}
}
