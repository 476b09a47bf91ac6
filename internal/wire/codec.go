package wire

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"
)

// A Codec encodes and decodes values of type T in the value format.
type Codec[T any] root

// root does a codec's work, and is compiled once for all types.
type root struct {
	plan *plan
	flat bool
}

var roots sync.Map // reflect.Type to *root

// For returns the codec of T. It fails if T holds an interface, a channel, a
// function, an unsafe.Pointer or a bare time.Location outside a field tagged
// `weir:"-"`.
func For[T any]() (*Codec[T], error) {
	p, err := rootFor(reflect.TypeFor[T]())
	return (*Codec[T])(p), err
}

func rootFor(t reflect.Type) (*root, error) {
	if r, ok := roots.Load(t); ok {
		return r.(*root), nil
	}
	p, err := planner{}.plan(t)
	if err != nil {
		return nil, locate("store", t, err)
	}
	r, _ := roots.LoadOrStore(t, &root{plan: p, flat: isFlat(t)})
	return r.(*root), nil
}

// Append appends the encoding of *v to dst. The encoding is self-delimiting
// and at least one byte long. On error, Append returns dst as it was. It does
// not move *v to the heap.
func (c *Codec[T]) Append(dst []byte, v *T) ([]byte, error) {
	return (*root)(c).append(dst, borrow(v))
}

func (c *root) append(dst []byte, v unsafe.Pointer) ([]byte, error) {
	var err error
	out := append(dst, formatVersion<<4|byte(c.plan.kind))
	if c.plan.kind == kindStruct {
		out, err = c.plan.encodeStruct(out, v, 1)
	} else {
		out, err = c.plan.encode(out, v, 0)
	}
	if err != nil {
		return dst, locate("encode", c.plan.typ, err)
	}
	return out, nil
}

// Decode overwrites *v with the first value in data and returns the bytes that
// follow it. *v shares no memory with data or with its own former contents. On
// error, *v is zero.
func (c *Codec[T]) Decode(data []byte, v *T) (rest []byte, err error) {
	var zero T
	*v = zero
	if rest, err = (*root)(c).decode(data, borrow(v)); err != nil {
		*v = zero
	}
	return rest, err
}

func (c *root) decode(data []byte, v unsafe.Pointer) (rest []byte, err error) {
	d := decoder{data: data, elements: len(data)}
	if err := d.root(c.plan, v); err != nil {
		return nil, locate("decode", c.plan.typ, err)
	}
	return data[d.pos:], nil
}

// Flat reports whether a copy of a T by assignment shares no mutable memory
// with the original. Strings and time.Time count as flat.
func (c *Codec[T]) Flat() bool { return c.flat }

func (d *decoder) root(p *plan, v unsafe.Pointer) error {
	header, err := d.byte()
	if err != nil {
		return err
	}
	switch version := header >> 4; {
	case version == 0:
		return corrupt("they have no format version")
	case version > formatVersion:
		return fmt.Errorf("the bytes have format %d but this build reads up to %d; upgrade Weir", version, formatVersion)
	}
	if p.kind == kindStruct && kind(header&kindMask) == kindStruct {
		return d.fields(p, v, 1)
	}
	return d.value(p, kind(header&kindMask), v, 0)
}
