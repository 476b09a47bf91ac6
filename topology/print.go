package topology

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/weir/weir/internal/anyjson"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/processor"
)

// print gives a replay a record whose key and value are JSON. It leaves the sink's own
// codecs alone, which may not give text, or may register a schema.
func (w *sink) print(outlet *flow.Outlet, r flow.Record, value any, stamp processor.Stamp) (err error) {
	switch {
	case w.config.keepKey:
		r.Key, err = appendJSON(outlet.Space(), &stamp.Meta.Key)
	case w.config.printKey != nil:
		r.Key, err = w.config.printKey(outlet.Space(), value)
	}
	if r.Key = outlet.Keep(r.Key); err != nil {
		return fmt.Errorf("cannot print the key as JSON: %w", err)
	}
	if rows, ok := w.codec.(interface {
		Print([]byte, any) ([]byte, error)
	}); ok {
		r.Value, err = rows.Print(outlet.Space(), value)
	} else {
		r.Value, err = appendJSON(outlet.Space(), value)
	}
	if r.Value = outlet.Keep(r.Value); err != nil {
		return fmt.Errorf("cannot print the value as JSON: %w; send it to a topic with --output", err)
	}
	return outlet.Write(&r)
}

// Print appends a change's value alone.
func (rowValues[K, V]) Print(dst []byte, change any) ([]byte, error) {
	c := change.(*Change[K, V])
	if c.Deleted {
		return nil, nil
	}
	return appendJSON(dst, &c.Value)
}

// appendJSON appends *value as one line of JSON, or returns nil for null. Bytes that are a
// JSON object are taken as that, and others as text.
func appendJSON(dst []byte, value any) ([]byte, error) {
	raw, ok := value.(*[]byte)
	if !ok {
		return anyjson.For(reflect.TypeOf(value).Elem()).Append(dst, value)
	}
	if *raw == nil {
		return nil, nil
	}
	if out := bytes.NewBuffer(dst); bytes.HasPrefix(*raw, []byte("{")) && json.Compact(out, *raw) == nil {
		return out.Bytes(), nil
	}
	return appendJSON(dst, new(string(*raw)))
}
