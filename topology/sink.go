package topology

import (
	"fmt"
	"reflect"

	"github.com/weir/weir/codec"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/processor"
)

// To writes the stream to a topic, which is created if it is missing. Records
// have a null key unless an option gives one, and go to partitions as with
// Java's producer. Each is stamped with its event time, capped at now.
func (s Stream[T]) To(topic string, c codec.Codec[T], opts ...SinkOption) {
	addSink(s, &sink{topic: topic}, c, opts)
}

// ToEach is [Stream.To] with a topic chosen for each value.
func (s Stream[T]) ToEach(topicOf func(T) string, c codec.Codec[T], opts ...SinkOption) {
	addSink(s, &sink{chooser: topicOf, topicOf: func(value any) string { return topicOf(*value.(*T)) }}, c, opts)
}

// SinkOption configures a sink.
type SinkOption func(*sinkConfig)

type sinkConfig struct {
	keys                                       int // How many options have set the key.
	keyOf, printKey                            encoder
	headersOf                                  func(value any) []processor.Header
	givenKey, givenHeaders                     any
	keepKey, keepHeaders, keepTrace, wallClock bool
	table                                      bool
}

// An encoder appends a part of the record that value points to, or returns nil for null.
type encoder = func(dst []byte, value any) ([]byte, error)

// Key gives each record a key in plain text.
func Key[T any](keyOf func(T) string) SinkOption {
	return withKey(keyOf, keyOf == nil, func(dst []byte, value any) ([]byte, error) { return append(dst, keyOf(*value.(*T))...), nil })
}

// EncodedKey gives each record a key in a codec's format. With codec.Bytes or
// codec.Nullable, the key can be null.
func EncodedKey[T, K any](keyOf func(T) K, c codec.Codec[K]) SinkOption {
	return withKey(keyOf, keyOf == nil || c == nil, func(dst []byte, value any) ([]byte, error) {
		key := keyOf(*value.(*T))
		return c.Append(dst, &key)
	})
}

func withKey[T, K any](keyOf func(T) K, missing bool, fn encoder) SinkOption {
	if missing {
		fn = nil
	}
	printKey := func(dst []byte, value any) ([]byte, error) { return appendJSON(dst, new(keyOf(*value.(*T)))) }
	return func(c *sinkConfig) { c.keys, c.keyOf, c.givenKey, c.printKey = c.keys+1, fn, keyOf, printKey }
}

// KeepKey gives each record the key of the Kafka record that it came from.
func KeepKey() SinkOption { return func(c *sinkConfig) { c.keys, c.keepKey = c.keys+1, true } }

// Headers gives each record headers, after any that [KeepHeaders] keeps.
func Headers[T any](headersOf func(T) []processor.Header) SinkOption {
	return func(c *sinkConfig) {
		c.givenHeaders, c.headersOf = headersOf, func(value any) []processor.Header { return headersOf(*value.(*T)) }
	}
}

// KeepHeaders gives each record the headers of the Kafka record that it came from.
func KeepHeaders() SinkOption { return func(c *sinkConfig) { c.keepHeaders = true } }

// WallClock stamps records with the time of writing. Use it where event times
// are older than the topic's retention, which would delete the records at once.
func WallClock() SinkOption { return func(c *sinkConfig) { c.wallClock = true } }

// A sink takes its values as pointers in an interface, since whatever [Stream.To] reaches
// with type parameters is compiled for every stream in a program.
type sink struct {
	config  sinkConfig
	topic   string
	topicOf func(value any) string // In place of topic,
	chooser any                    // from this function of the user's.
	codec   any
	encode  encoder
}

func addSink[T any](s Stream[T], w *sink, c codec.Codec[T], opts []SinkOption) {
	w.codec, w.encode = c, func(dst []byte, value any) ([]byte, error) { return c.Append(dst, value.(*T)) }
	w.add(s.graph, s.edge, opts, (func(T) []processor.Header)(nil)).Build = func(v *flow.Vertex) error {
		outlet := v.NewOutlet()
		return flow.Receive(v, 0, func(b processor.Batch[T]) (err error) {
			for i := 0; i < len(b.Values) && err == nil; i++ {
				v.At = i
				if err = w.write(outlet, &b.Values[i], b.Stamps[i]); err != nil {
					err = w.retry(v, err, outlet, &b.Values[i], b.Stamps[i])
				}
			}
			return err
		})
	}
}

// add gives the sink its node, and reports the mistakes in its options. headersOf is of the
// type that [Headers] needs for this stream.
func (w *sink) add(g *flow.Graph, input flow.Edge, opts []SinkOption, headersOf any) *flow.Node {
	c, fitting := &w.config, reflect.TypeOf(headersOf)
	for _, opt := range opts {
		opt(c)
	}
	n := &flow.Node{Kind: "To", Sink: &flow.Sink{Topic: w.topic, Table: c.table}, Terminal: true, NeedsMeta: c.keepKey || c.keepHeaders || c.keepTrace}
	if w.topicOf == nil {
		follow(g, input, n, w.codec)
	} else {
		n.Kind = "ToEach"
		follow(g, input, n, w.chooser, w.codec)
	}
	if values := fitting.In(0); c.givenKey != nil && (c.keyOf == nil || reflect.TypeOf(c.givenKey).In(0) != values) {
		g.Problem(n, "the key option needs a function of this stream's %v, and nothing nil; it was given a %T", values, c.givenKey)
	}
	if c.keys > 1 {
		g.Problem(n, "it is given a key more than once; keep one Key, EncodedKey or KeepKey")
	}
	checkOption(g, n, "Headers", c.givenHeaders, headersOf, reflect.TypeOf(c.givenHeaders) == fitting)
	if w.topicOf == nil {
		if err := flow.CheckTopic(w.topic); err != nil {
			g.Problem(n, "topic %v", err)
		}
	}
	return n
}

func (w *sink) retry(v *flow.Vertex, err error, outlet *flow.Outlet, value any, stamp processor.Stamp) error {
	return v.Patience().Outlast(err, func() error { return w.write(outlet, value, stamp) })
}

func (w *sink) write(outlet *flow.Outlet, value any, stamp processor.Stamp) error {
	r := flow.Record{Topic: w.topic, Time: stamp.Time, Headers: outlet.Headers()}
	if w.topicOf != nil {
		r.Topic = w.topicOf(value)
	}
	if w.config.wallClock {
		r.Time = processor.MaxTime
	}
	if (w.config.keepKey || w.config.keepHeaders) && stamp.Meta == nil {
		return errNoMeta
	}
	if outlet.Printed(r.Topic) {
		return w.print(outlet, r, value, stamp)
	}
	if w.config.keepKey {
		r.Key = stamp.Meta.Key
	} else if w.config.keyOf != nil {
		key, err := w.config.keyOf(outlet.Space(), value)
		if err != nil {
			return fmt.Errorf("cannot encode the key: %w", err)
		}
		r.Key = outlet.Keep(key)
	}
	if w.config.keepHeaders {
		r.Headers = append(r.Headers, stamp.Meta.Headers...)
	} else if w.config.keepTrace {
		r.Headers = traceHeaders(r.Headers, stamp.Meta)
	}
	if w.config.headersOf != nil {
		r.Headers = append(r.Headers, w.config.headersOf(value)...)
	}
	encoded, err := w.encode(outlet.Space(), value)
	if err != nil {
		return fmt.Errorf("cannot encode the value: %w", err)
	}
	r.Value = outlet.Keep(encoded)
	return outlet.Write(&r)
}
