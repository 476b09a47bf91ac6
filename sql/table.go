package sql

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/sql/exec"
	"github.com/weir/weir/internal/sql/gotype"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/session"
	"github.com/weir/weir/internal/sql/syntax"
	"github.com/weir/weir/internal/sql/value"
	"github.com/weir/weir/processor"
	"github.com/weir/weir/topology"
)

// TableOption configures [Table].
type TableOption func(*tableConfig)

type tableConfig struct{ syntax.Table }

// EventTime gives the table a time attribute of that name: each record's event time, as a
// TIMESTAMP_LTZ(3). It takes the place of a field that has the name. By default there is none.
func EventTime(column string) TableOption {
	return func(t *tableConfig) {
		t.Time = syntax.Name{Text: column}
		t.Watermark = &syntax.Expr{Kind: syntax.Reference, Path: []syntax.Name{t.Time}}
	}
}

// PrimaryKey makes each record replace the last that has the same values in these columns. By
// default each is one more row.
func PrimaryKey(columns ...string) TableOption {
	return func(t *tableConfig) {
		for _, column := range columns {
			t.Key = append(t.Key, syntax.Name{Text: column})
		}
	}
}

// Table lets queries read a stream of structs under a name.
func Table[T any](s *Session, name string, stream topology.Stream[T], opts ...TableOption) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("sql: table %s: %w", name, err)
		}
	}()
	defer syntax.Catch(&err)
	t, encode, err := gotype.Of(reflect.TypeFor[T]())
	if err != nil {
		return err
	} else if !gotype.IsRow(reflect.TypeFor[T]()) {
		return fmt.Errorf("its records are %v, and must be structs; map them to one", reflect.TypeFor[T]())
	} else if flow.NodeOf(stream) == nil || !slices.Contains(flow.GraphOf(s.job.Topology).Nodes, flow.NodeOf(stream)) {
		return fmt.Errorf("its stream is not of the topology %s", s.job.Name())
	}
	schema, source := &tableConfig{}, &streamSource[T]{stream: stream, encode: encode}
	for _, opt := range opts {
		opt(schema)
	}
	for i, f := range t.Fields {
		if f.Name != schema.Time.Text {
			schema.Columns, source.places = append(schema.Columns, syntax.Column{Name: syntax.Name{Text: f.Name}, Type: f.Type}), append(source.places, 1+i)
		}
	}
	if schema.Watermark != nil {
		if !flow.NodeOf(stream).Timed() {
			return fmt.Errorf("its stream has no event time; give its source topology.EventTime")
		}
		schema.Columns, source.places = append(schema.Columns, syntax.Column{Name: schema.Time, Type: value.Of(value.Instant)}), append(source.places, 0, 0)
	}
	s.state.AddStream(session.Stream{Name: syntax.Name{Text: name}, Schema: &schema.Table, Source: source})
	return nil
}

// streamSource gives rows that have a record's time and then its fields.
type streamSource[T any] struct {
	stream topology.Stream[T]
	encode gotype.Encoder
	places []int
	rows   topology.Stream[exec.Row]
}

func (s *streamSource[T]) Open(_ *plan.Table, picks []int) (topology.Stream[exec.Row], []int) {
	if flow.NodeOf(s.rows) == nil {
		s.rows = exec.Unnamed(topology.Transform(s.stream, "", func(op *processor.Operator[T, exec.Row]) error {
			var current T
			var data []byte
			fields := reflect.ValueOf(&current).Elem()
			op.OnRecord(func(record T) error {
				current = record
				row, err := s.encode(fields)
				if data = append(value.Append(data[:0], value.Value{N: int64(op.Time()) * value.Millisecond}), row.S...); err == nil {
					op.Emit(exec.Row{Data: string(data)})
				}
				return err
			})
			return nil
		}), "Table")
	}
	return s.rows, plan.Each(picks, func(field int) int { return s.places[field] })
}
