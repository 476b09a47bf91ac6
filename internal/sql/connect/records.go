package connect

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/sql/exec"
	"github.com/weir/weir/internal/sql/format"
	"github.com/weir/weir/internal/sql/value"
	"github.com/weir/weir/processor"
)

// records is the codec of a table's Kafka records. Only a source's has a layout.
type records struct {
	*topic
	layout *layout
}

var errWholeRecord = errors.New("a table's row needs a whole record")

func (records) Decode([]byte, *exec.Row) error { return errWholeRecord }

// OpenReader implements flow.RecordReader.
func (r records) OpenReader() func(*processor.Meta, *exec.Row) (*exec.Row, error) {
	p, places := r.newPacker(r.layout, kafkaMetadata), r.layout.places(r.value.columns)
	var readKey format.Reader
	if r.key != nil {
		keyPlaces := r.layout.places(r.key.columns)
		for i := range places {
			if j := slices.Index(r.key.columns, r.value.columns[i]); j >= 0 && r.upsert {
				places[i] = -1 // A tombstone has only the key's.
			} else if j >= 0 {
				keyPlaces[j] = -1
			}
		}
		if slices.Max(keyPlaces) >= 0 {
			readKey = r.key.Open(keyPlaces)
		}
	}
	readValue := r.value.Open(places)
	return func(record *processor.Meta, into *exec.Row) (_ *exec.Row, err error) {
		if record.Value == nil && !r.upsert {
			return nil, errors.New("the value is null; read a topic that has tombstones with the connector 'upsert-kafka'")
		}
		if record.Value == nil || readKey != nil && record.Key == nil {
			for i := range p.Row {
				p.Row[i] = value.Null
			}
		}
		if readKey != nil && record.Key != nil {
			if err = readKey(record.Key, p.Row); err != nil {
				return nil, fmt.Errorf("its key: %w", err)
			}
		}
		if record.Value != nil {
			if err = readValue(record.Value, p.Row); err != nil {
				return nil, err
			}
		}
		if len(p.metadata) > 0 {
			p.setMetadata(r.Table, func(name string) value.Value { return metadataOf(record, name) })
		}
		var timed bool
		if *into, timed, err = p.pack(record.Value == nil); !timed {
			return nil, err
		}
		return into, nil
	}
}

func metadataOf(record *processor.Meta, name string) value.Value {
	switch name {
	case "topic":
		return value.Value{S: record.Topic}
	case "partition":
		return value.Value{N: int64(record.Partition)}
	case "offset":
		return value.Value{N: record.Offset}
	case "timestamp":
		return value.Value{N: int64(record.Timestamp) * value.Millisecond}
	}
	var parts []value.Value
	for i, h := range record.Headers {
		if !slices.ContainsFunc(record.Headers[i+1:], func(later processor.Header) bool { return later.Key == h.Key }) {
			parts = append(parts, value.Value{S: h.Key}, value.Value{S: string(h.Value), Null: h.Value == nil})
		}
	}
	return value.Nest(parts...)
}

func (r records) Append(dst []byte, row *exec.Row) ([]byte, error) {
	if row.Retract {
		return nil, nil
	}
	return r.value.Append(dst, row.Body())
}

// Print is for a replay that does not write the topic.
func (r records) Print(dst []byte, pointer any) ([]byte, error) {
	row := pointer.(*exec.Row)
	if row.Retract {
		return nil, nil
	}
	return (&format.JSON{Fields: r.value.fields}).Append(dst, row.Body())
}

// headersAt returns what reads headers from the value at one place of a row.
func headersAt(place int) func(exec.Row) []processor.Header {
	return func(r exec.Row) (headers []processor.Header) {
		for i, part := range (value.Value{S: r.Body()}).Part(int64(place)).Parts() {
			if i%2 == 0 {
				headers = append(headers, processor.Header{Key: part.S})
			} else if !part.Null {
				headers[i/2].Value = []byte(part.S)
			}
		}
		return headers
	}
}

type packedKey struct {
	*part
	values string
}

func (k packedKey) MarshalJSON() ([]byte, error) {
	return (&format.JSON{Fields: k.fields}).Append(nil, k.values)
}

type keys struct{}

func (keys) Decode([]byte, *packedKey) error { return errWholeRecord }

func (keys) Append(dst []byte, k *packedKey) ([]byte, error) { return k.Append(dst, k.values) }
