package topology

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/weir/weir/internal/anyjson"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/processor"
)

// Into writes the stream to a sink outside Kafka, exactly once. Records first commit to
// the topic <app-id>-<name>-shuffle, the sink's outbox, where they wait out its outages.
// Those of one task reach the sink in order, and so do those of one key after a keyed
// operator. T must be a type that state can hold; see package stores. For a table, give it
// table.Changes().Stream().
//
// A replay and package weirtest do not open the sink. There it stands for a topic called
// name, with values in JSON.
func Into[T any](s Stream[T], name string, to Sink[T], opts ...IntoOption) {
	var c intoConfig
	for _, opt := range opts {
		opt(&c)
	}
	outbox := exchange(s, "Outbox", name, nil, s, func(v *flow.Vertex) router[T] {
		partition := v.Partition % v.Partitions()
		return func(*T, processor.Stamp) (int32, error) { return partition, nil }
	})
	outbox.edge.From.Exchange.Outbox = true

	n := &flow.Node{Kind: "Into", Name: name, Named: true, Sink: &flow.Sink{Topic: name, Outside: true}, Terminal: true}
	then[T](outbox, n, to)
	mend := typed[func(T) T](s.graph, n, "Mend", c.mend)
	n.Build = func(v *flow.Vertex) error {
		d := &destination[T]{sink: to, mend: mend}
		if !v.WritesOutside() {
			return d.standIn(v, name)
		}
		d.task = SinkTask{App: v.App(), Sink: name, Partition: v.Partition, Logger: v.Logger, Now: func() time.Time { return time.UnixMilli(v.Now) }}
		v.Deliver(d)
		return flow.Receive(v, 0, func(b processor.Batch[T]) error {
			d.values = append(d.values, b.Values...)
			return nil
		})
	}
}

// IntoOption configures [Into].
type IntoOption func(*intoConfig)

type intoConfig struct{ mend any }

// Mend changes each value on its way from the outbox to the sink. It is the way past a
// value that the sink refuses, which is already beyond the reach of other operators.
func Mend[T any](fn func(T) T) IntoOption { return func(c *intoConfig) { c.mend = fn } }

// destination is one task's use of a Sink.
type destination[T any] struct {
	sink   Sink[T]
	mend   func(T) T
	task   SinkTask
	writer SinkWriter[T]
	values []T
}

// standIn writes to a topic in place of the sink.
func (d *destination[T]) standIn(v *flow.Vertex, topic string) error {
	w, outlet := &sink{topic: topic, encode: anyjson.For(reflect.TypeFor[T]()).Append}, v.NewOutlet()
	return flow.Receive(v, 0, func(b processor.Batch[T]) error {
		for i, value := range b.Values {
			if v.At = i; d.mend != nil {
				value = d.mend(value)
			}
			if err := w.write(outlet, &value, b.Stamps[i]); err != nil {
				return flow.Fatal(err)
			}
		}
		return nil
	})
}

func (d *destination[T]) Open(ctx context.Context) (err error) {
	d.writer, err = d.sink.Open(ctx, d.task)
	return err
}

func (d *destination[T]) Position(ctx context.Context, log string) (int64, error) {
	return d.writer.Position(ctx, log)
}

func (d *destination[T]) Write(ctx context.Context, log string, from, to int64) error {
	values := d.values[len(d.values)-int(to-from):]
	for i := 0; d.mend != nil && i < len(values); i++ {
		values[i] = d.mend(values[i])
	}
	err := d.writer.Write(ctx, SinkBatch[T]{Log: log, From: from, Values: values})
	if refused, ok := errors.AsType[*RefusedError](err); ok && refused.Index >= 0 && refused.Index < len(values) {
		shown, unshown := appendJSON(nil, &values[refused.Index])
		if unshown != nil {
			shown = fmt.Appendf(nil, "%#v", values[refused.Index])
		}
		return fmt.Errorf("it refuses record %d of log %s, %.1000s: %w; make the destination take it, or change it with topology.Mend", from+int64(refused.Index), log, shown, err)
	}
	return err
}

func (d *destination[T]) Flush(ctx context.Context, sent int64, all bool) (int64, error) {
	if buffer, ok := d.writer.(SinkBuffer); ok {
		return buffer.Flush(ctx, all)
	}
	return sent, nil
}

func (d *destination[T]) Drop() {
	clear(d.values)
	d.values = d.values[:0]
}

func (d *destination[T]) Close() error { return d.writer.Close() }
