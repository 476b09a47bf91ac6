// Package anyjson is the JSON codec without type parameters, so that it is compiled once and
// not for each type of record.
package anyjson

import (
	"encoding/json"
	"fmt"
	"reflect"
	"sync"

	gojson "github.com/goccy/go-json"

	"github.com/weir/weir/internal/flatjson"
)

// Codec reads and writes one type, and must be given pointers to that.
//
// It tries its plan, then goccy/go-json, and leaves to encoding/json whatever that refuses. So
// encoding/json has the last word on what is an error, at the price of handling a bad record
// more than once.
type Codec struct {
	typ  reflect.Type
	flat *flatjson.Plan // Nil unless the type is a flat struct.
}

var codecs sync.Map // reflect.Type to *Codec

// For returns a type's codec.
func For(t reflect.Type) *Codec {
	c, ok := codecs.Load(t)
	if !ok {
		c, _ = codecs.LoadOrStore(t, &Codec{t, flatjson.PlanFor(t)})
	}
	return c.(*Codec)
}

// Decode reads one JSON value into *v.
func (c *Codec) Decode(data []byte, v any) error {
	if c.flat != nil {
		if c.flat.Decode(data, v) {
			return nil
		}
		reflect.ValueOf(v).Elem().SetZero()
	}
	if gojson.Unmarshal(data, v) == nil {
		return nil
	}
	reflect.ValueOf(v).Elem().SetZero()
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("codec: decode JSON as %v: %w", c.typ, err)
	}
	return nil
}

// Append adds the JSON of *v to dst.
func (c *Codec) Append(dst []byte, v any) ([]byte, error) {
	if c.flat != nil {
		if out := c.flat.Append(dst, v); out != nil {
			return out, nil
		}
	}
	if out, err := appendFast(dst, v); err == nil {
		return out, nil
	}
	b, err := json.Marshal(v)
	if err != nil {
		return dst, fmt.Errorf("codec: encode %v as JSON: %w", c.typ, err)
	}
	return append(dst, b...), nil
}

// An appender points a streaming encoder at the caller's slice, which saves
// the allocation that Marshal makes for its result.
type appender struct {
	encoder *gojson.Encoder
	dst     []byte
}

var appenders = sync.Pool{New: func() any {
	a := new(appender)
	a.encoder = gojson.NewEncoder(a)
	return a
}}

func (a *appender) Write(p []byte) (int, error) {
	a.dst = append(a.dst, p...)
	return len(p), nil
}

func appendFast(dst []byte, v any) ([]byte, error) {
	a := appenders.Get().(*appender)
	a.dst = dst
	err := a.encoder.Encode(v)
	dst, a.dst = a.dst, nil
	appenders.Put(a)
	if err != nil {
		return nil, err
	}
	return dst[:len(dst)-1], nil // Encode ends the value with a newline.
}
