package topology

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/shuffle"
	"github.com/weir/weir/internal/wire"
	"github.com/weir/weir/processor"
)

// Keyed is a stream in which all records of a key reach the same task, in the
// order in which each upstream task sent them.
type Keyed[K comparable, T any] struct {
	stream Stream[T]
	keyOf  func(value *T, stamp processor.Stamp) K
	plain  func(T) K // If set, it is keyOf with one call less.
}

// newKeyed wraps a stream that is placed by keyOf.
func newKeyed[K comparable, T any](s Stream[T], keyOf func(*T, processor.Stamp) K) Keyed[K, T] {
	s.edge.Spool = spool(keyOf, false)
	return Keyed[K, T]{stream: s, keyOf: keyOf}
}

// spool returns the ends of an exchange by keyOf in a replay.
func spool[K comparable, T any](keyOf func(*T, processor.Stamp) K, descending bool) *flow.Spool {
	keys, keysErr := wire.ForKey[K]()
	values, err := wire.For[T]()
	return &flow.Spool{Read: flow.ReadRows(values), Write: func(v *flow.Vertex, to flow.RowSink) error {
		if err := errors.Join(keysErr, err); err != nil {
			return err
		}
		return flow.Receive(v, 0, flow.WriteRows(v, to, values, func(dst []byte, value *T, stamp processor.Stamp) []byte {
			dst = keys.AppendOrdered(dst, keyOf(value, stamp))
			for i := 0; descending && i < len(dst); i++ {
				dst[i] = ^dst[i] // No key is a prefix of another.
			}
			return dst
		}))
	}}
}

// keys fills buf with the keys of a batch.
func (k Keyed[K, T]) keys(v *flow.Vertex, b processor.Batch[T], buf []K) []K {
	buf = slices.Grow(buf[:0], len(b.Values))[:len(b.Values)]
	v.Undone = true
	for i := range buf {
		if v.At = i; k.plain != nil {
			buf[i] = k.plain(b.Values[i])
		} else {
			buf[i] = k.keyOf(&b.Values[i], b.Stamps[i])
		}
	}
	v.At, v.Undone = -1, false
	return buf
}

// Stream returns the records, for operators that need no key.
func (k Keyed[K, T]) Stream() Stream[T] { return k.stream }

// ShuffleOption configures a shuffle.
type ShuffleOption func(*shuffleConfig)

type shuffleConfig struct{ keepMeta bool }

// KeepMeta carries each record's Kafka metadata through the shuffle, for
// operators that call Meta. [WithMeta] and the sink options do so by themselves.
func KeepMeta() ShuffleOption { return func(c *shuffleConfig) { c.keepMeta = true } }

// KeyBy shuffles records by the key that keyOf gives them, through the topic
// <app-id>-<name>-shuffle.
//
// keyOf runs on both sides of the shuffle, and must depend on the value alone.
// A key may be a string, an integer, a bool, a time.Time, or an array or struct
// of those. T must be a type that state can hold; see package stores.
func KeyBy[K comparable, T any](s Stream[T], name string, keyOf func(T) K, opts ...ShuffleOption) Keyed[K, T] {
	keys, err := wire.ForKey[K]()
	plain := keyOf
	if err == nil && keys.Normalizer() != nil {
		normalize := keys.Normalizer()
		plain = func(value T) K { return normalize(keyOf(value)) }
	}
	out := exchange(s, "KeyBy", name, opts, keyOf, func(v *flow.Vertex) router[T] {
		p := newKeyPlacer(v, keys)
		return func(value *T, _ processor.Stamp) (int32, error) { return p.place(plain(*value)), nil }
	}).Annotate(Traits{Problems: []error{err}})
	if err == nil {
		out.Annotate(Traits{Shape: "keys " + wire.Describe[K]()})
	}
	k := newKeyed(out, func(value *T, _ processor.Stamp) K { return plain(*value) })
	k.plain = plain
	return k
}

type keyPlacer[K comparable] struct {
	placer *shuffle.Placer
	keys   *wire.KeyCodec[K]
	buf    []byte
}

func newKeyPlacer[K comparable](v *flow.Vertex, keys *wire.KeyCodec[K]) *keyPlacer[K] {
	return &keyPlacer[K]{placer: shuffle.NewPlacer(v.Partitions()), keys: keys}
}

func (p *keyPlacer[K]) place(key K) int32 {
	encoded := p.keys.Append(p.buf, key)
	if cap(encoded) > cap(p.buf) {
		p.buf = encoded[:0]
	}
	return p.placer.Place(encoded)
}

var errNullKey = errors.New("the record has a null key, and the topology keys it by its Kafka key")

// hasKey makes a dead letter of a record that has no Kafka key.
func hasKey(outlet *flow.Outlet, record *processor.Meta) (bool, error) {
	switch {
	case record == nil:
		return false, errNoMeta
	case record.Key == nil:
		return false, outlet.DeadLetter(record, errNullKey)
	}
	return true, nil
}

// KeyByRecordKey keys records by the key of their Kafka record, as a string. A
// record with a null key is a dead letter.
//
// It needs no shuffle where the records come straight from topics with one
// partition count. It then checks that each sits where Java's producer would put
// its key, and stops the app at one that does not: use [KeyBy] for such a topic.
func KeyByRecordKey[T any](s Stream[T], name string) Keyed[string, T] {
	route := func(v *flow.Vertex) router[T] {
		placer, outlet := shuffle.NewPlacer(v.Partitions()), v.NewOutlet()
		return func(_ *T, stamp processor.Stamp) (int32, error) {
			if ok, err := hasKey(outlet, stamp.Meta); !ok {
				return nowhere, err
			}
			return placer.Place(stamp.Meta.Key), nil
		}
	}
	out := exchange(s, "KeyByRecordKey", name, nil, route, route)
	n := out.edge.From
	n.NeedsMeta, n.Exchange.ByRecordKey = true, true
	n.Build = func(v *flow.Vertex) error {
		place := route(v)
		return receiveFiltered(v, flow.Send[T](v), func(b processor.Batch[T], i int) (bool, error) {
			partition, err := place(nil, b.Stamps[i])
			if partition != nowhere && partition != v.Partition {
				err = flow.Fatal(fmt.Errorf("key %.100q belongs in partition %d by murmur2, so its producer uses another partitioner, or partitions were added; shuffle it with KeyBy, and carry any state over with a savepoint (`run --paused` lets one be taken)",
					b.Stamps[i].Meta.Key, partition))
			}
			return partition != nowhere, err
		})
	}
	n.Exchange.Admit = func(v *flow.Vertex) error {
		outlet := v.NewOutlet()
		return receiveFiltered(v, flow.Send[T](v), func(b processor.Batch[T], i int) (bool, error) { return hasKey(outlet, b.Stamps[i].Meta) })
	}
	return newKeyed(out, func(_ *T, stamp processor.Stamp) string { return string(stamp.Meta.Key) })
}

// Rebalance deals records out evenly through the topic <app-id>-<name>-shuffle.
// It spreads slow work over more tasks than the source has partitions.
func Rebalance[T any](s Stream[T], name string, opts ...ShuffleOption) Stream[T] {
	return exchange(s, "Rebalance", name, opts, s, func(v *flow.Vertex) router[T] {
		next, partitions := v.Partition, v.Partitions()
		return func(*T, processor.Stamp) (int32, error) {
			next = (next + 1) % partitions
			return next, nil
		}
	})
}

// router gives a record its partition in a shuffle.
type router[T any] func(value *T, stamp processor.Stamp) (int32, error)

// nowhere is the partition of a record that does not enter the shuffle.
const nowhere = -1

func exchange[T any](s Stream[T], kind, name string, opts []ShuffleOption, fn any, open func(*flow.Vertex) router[T]) Stream[T] {
	values, err := wire.For[T]()
	var c shuffleConfig
	for _, opt := range opts {
		opt(&c)
	}
	e := &flow.Exchange{KeepMeta: c.keepMeta}
	e.Read = flow.ReadLane(values)
	e.Write = func(v *flow.Vertex) error { return flow.Receive(v, 0, writeShuffle(v, values, open(v))) }
	return then[T](s, &flow.Node{Kind: kind, Name: name, Named: true, Exchange: e}, fn).Annotate(Traits{Problems: []error{err}})
}

func writeShuffle[T any](v *flow.Vertex, values *wire.Codec[T], route router[T]) func(processor.Batch[T]) error {
	write := flow.WriteLane(v, values)
	return func(b processor.Batch[T]) error {
		for i, stamp := range b.Stamps {
			v.At = i
			partition, err := route(&b.Values[i], stamp)
			if err == nil && partition != nowhere {
				err = write(partition, stamp, &b.Values[i])
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}
