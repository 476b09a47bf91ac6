package codec

import (
	"reflect"

	"github.com/weir/weir/internal/anyjson"
)

// JSON returns a codec that reads and writes what encoding/json does, several
// times faster. Struct tags and the json.Marshaler and json.Unmarshaler
// interfaces work as they do there, and errors wrap that package's types.
// docs/codecs.md lists the few corners in which the two differ.
//
// A record must be exactly one JSON value, nested at most 10,000 deep. A null
// Kafka value is [ErrNull], even when T is a pointer. The JSON text null is not
// a null Kafka value: it decodes to the zero T.
func JSON[T any]() Codec[T] { return &jsonCodec[T]{anyjson.For(reflect.TypeFor[T]())} }

type jsonCodec[T any] struct{ plain *anyjson.Codec }

func (c *jsonCodec[T]) Decode(data []byte, v *T) error {
	if data == nil {
		return ErrNull
	}
	return c.plain.Decode(data, v)
}

func (c *jsonCodec[T]) Append(dst []byte, v *T) ([]byte, error) { return c.plain.Append(dst, v) }
