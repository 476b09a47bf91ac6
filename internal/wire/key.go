package wire

import (
	"reflect"
	"sync"
	"time"
	"unsafe"
)

// A KeyCodec encodes and decodes keys of type K in the two key formats. Keys
// that are == have the same bytes, and so do times of the same instant; all
// other keys differ. A key of an empty struct has no bytes.
type KeyCodec[K comparable] keyLayout

type keyLayout struct {
	parts    keyParts
	times    []uintptr // The offsets of its times.
	isString bool
	isInt64  bool
}

var keyLayouts sync.Map // reflect.Type to *keyLayout

// ForKey returns the codec of K, which must be made of bools, integers,
// strings, times, arrays and structs. Every field counts, as it does for ==:
// `weir` tags have no effect on keys.
func ForKey[K comparable]() (*KeyCodec[K], error) {
	l, err := keyLayoutFor(reflect.TypeFor[K]())
	return (*KeyCodec[K])(l), err
}

func keyLayoutFor(t reflect.Type) (*keyLayout, error) {
	if l, ok := keyLayouts.Load(t); ok {
		return l.(*keyLayout), nil
	}
	parts, err := keyParts(nil).add(t, 0)
	if err != nil {
		return nil, locate("key by", t, err)
	}
	l := &keyLayout{parts: parts, isString: t.Kind() == reflect.String, isInt64: len(parts) == 1 && parts[0].kind == partInt && parts[0].size == 8 && parts[0].offset == 0}
	for _, p := range parts {
		if p.kind == partTime {
			l.times = append(l.times, p.offset)
		}
	}
	keyLayouts.Store(t, l)
	return l, nil
}

// Append appends the canonical form of k, which chooses its partition and is
// its Kafka key. Strings and integers are as Java's Kafka serializers write them.
func (c *KeyCodec[K]) Append(dst []byte, k K) []byte {
	if c.isString {
		return append(dst, *(*string)(unsafe.Pointer(&k))...)
	}
	if c.isInt64 {
		return be.AppendUint64(dst, *(*uint64)(unsafe.Pointer(&k)))
	}
	return c.parts.encode(dst, unsafe.Pointer(&k), canonical)
}

// Decode returns the key whose canonical form is the whole of data. The key
// shares no memory with data.
func (c *KeyCodec[K]) Decode(data []byte) (K, error) {
	var k, zero K
	if c.isString {
		*(*string)(unsafe.Pointer(&k)) = string(data)
		return k, nil
	}
	rest, err := c.parts.decode(data, unsafe.Pointer(&k), canonical)
	if err == nil && len(rest) > 0 {
		err = corrupt("%d of the %d bytes are left over", len(rest), len(data))
	}
	if err != nil {
		return zero, locate("decode a key of type", reflect.TypeFor[K](), err)
	}
	return k, nil
}

// AppendOrdered appends the ordered form of k. No key's ordered form is a
// prefix of another's, and they sort as the keys do, field by field.
func (c *KeyCodec[K]) AppendOrdered(dst []byte, k K) []byte {
	return c.parts.encode(dst, unsafe.Pointer(&k), ordered)
}

// DecodeOrdered returns the key whose ordered form begins data, and the bytes
// that follow it. The key shares no memory with data.
func (c *KeyCodec[K]) DecodeOrdered(data []byte) (k K, rest []byte, err error) {
	if rest, err = c.parts.decode(data, unsafe.Pointer(&k), ordered); err != nil {
		var zero K
		return zero, nil, locate("decode a key of type", reflect.TypeFor[K](), err)
	}
	return k, rest, nil
}

// Normalizer returns nil if == on K agrees with the encoding. Otherwise K holds
// a time.Time, and the function returned maps a key to the one that decoding
// would give: in UTC, with no monotonic reading. Such keys need it before they
// go into a Go map.
func (c *KeyCodec[K]) Normalizer() func(K) K {
	if c.times == nil {
		return nil
	}
	return func(k K) K {
		(*keyLayout)(c).normalize(unsafe.Pointer(&k))
		return k
	}
}

func (l *keyLayout) normalize(key unsafe.Pointer) {
	for _, offset := range l.times {
		t := (*time.Time)(unsafe.Add(key, offset))
		*t = time.Unix(t.Unix(), int64(t.Nanosecond())).UTC()
	}
}
