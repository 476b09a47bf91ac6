package integration

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir"
	"github.com/weir/weir/codec"
	"github.com/weir/weir/processor"
	"github.com/weir/weir/stores"
	"github.com/weir/weir/topology"
)

func TestRebalanceSpreadsOnePartitionOverAllTasks(t *testing.T) {
	c := newCluster(t)
	in, out, tasks := c.topic("in", 1), c.topic("out", 1), c.topic("tasks", 1)
	values := numbered("", 100)
	c.produce(deal(in, 1, values...)...)
	top := topology.New("spread")
	spread := topology.Rebalance(topology.Source(top, in, codec.String()), "spread")
	spread.To(out, codec.String())
	topology.Transform(spread, "locate", func(op *processor.Operator[string, int32]) error {
		op.OnRecord(func(string) error { op.Emit(op.Partition()); return nil })
		return nil
	}).To(tasks, codec.JSON[int32]())
	c.runThrough(top, []string{in, c.name("spread-shuffle")}, weir.Parallelism(4))

	c.wantValues(out, values)
	c.wantValues(tasks, slices.Repeat(numbered("", 4), 25))
}

// countingByRecordKey writes KEY:N for a key's Nth record.
func countingByRecordKey(out string, in ...string) *topology.Topology {
	t := topology.New("count")
	keyed := topology.KeyByRecordKey(topology.SourceTopics(t, "in", in, codec.String()), "key")
	topology.Process(keyed, "count", func(op *processor.Keyed[string, string, string]) error {
		counts := stores.NewValue[int](op, "count")
		op.OnRecord(func(key, _ string) error {
			n, _ := counts.Update(key)
			*n++
			op.Emit(fmt.Sprint(key, ":", *n))
			return nil
		})
		return nil
	}).To(out, codec.String())
	return t
}

// keyed returns a record for each key, placed as Java's producer would.
func keyed(topic string, partitions int, keys ...string) (records []*kgo.Record) {
	placer := kgo.StickyKeyPartitioner(nil).ForTopic(topic)
	for _, key := range keys {
		r := &kgo.Record{Topic: topic, Key: []byte(key), Value: []byte("value")}
		r.Partition = int32(placer.Partition(r, partitions))
		records = append(records, r)
	}
	return records
}

func TestKeyByRecordKeyShufflesOnlyWherePartitionCountsDiffer(t *testing.T) {
	t.Parallel()
	for partitions, wantShuffle := range map[int]bool{3: false, 5: true} {
		t.Run(fmt.Sprint("3 and ", partitions), func(t *testing.T) {
			c := newCluster(t)
			left, right, out := c.topic("left", 3), c.topic("right", int32(partitions)), c.topic("out", 1)
			keys := append(numbered("key", 30), "")
			c.produce(append(keyed(left, 3, keys...), keyed(right, partitions, keys...)...)...)
			c.produce(deal(left, 1, "null key")...)
			c.run(countingByRecordKey(out, left, right))

			var want []string
			for _, key := range keys {
				want = append(want, key+":1", key+":2")
			}
			c.wantValues(out, want)
			c.wantValues(c.name("dlq"), []string{"null key"})
			if topics := c.ownTopics(); slices.Contains(topics, c.name("key-shuffle")) != wantShuffle {
				t.Errorf("the topics are %v; want a shuffle: %v", topics, wantShuffle)
			}
		})
	}
}

func TestKeyByRecordKeyStopsAtAMisplacedKey(t *testing.T) {
	c := newCluster(t)
	in, out := c.topic("in", 3), c.topic("out", 1)
	stray := keyed(in, 3, "stray")[0]
	home := stray.Partition
	stray.Partition = (home + 1) % 3
	c.produce(stray)
	c.run(countingByRecordKey(out, in)).wantFailure(
		fmt.Sprintf("topic %q, partition %d, offset 0", in, stray.Partition), fmt.Sprintf(`key "stray" belongs in partition %d`, home), "KeyBy")
	c.wantValues(out, nil)
}

func TestWithMetaSeesTheSourceRecordAfterAShuffle(t *testing.T) {
	c := newCluster(t)
	in, out := c.topic("in", 3), c.topic("out", 1)
	records := deal(in, 3, numbered("value", 12)...)
	for i, r := range records {
		r.Key, r.Headers = fmt.Append(nil, "key", i), []kgo.RecordHeader{{Key: "n", Value: fmt.Append(nil, i)}}
	}
	c.produce(records...)

	const format = "%s %s/%d@%d %d %s %s"
	top := topology.New("meta")
	shuffled := topology.KeyBy(topology.Source(top, in, codec.String()), "value", func(s string) string { return s }).Stream()
	topology.Map(topology.WithMeta(shuffled), func(r topology.Record[string]) string {
		return fmt.Sprintf(format, r.Value, r.Meta.Topic, r.Meta.Partition, r.Meta.Offset, int64(r.Meta.Timestamp), r.Meta.Key, r.Meta.Headers)
	}).To(out, codec.String())
	c.run(top, weir.Parallelism(2))

	c.wantValues(out, each(records, func(r *kgo.Record) string {
		return fmt.Sprintf(format, r.Value, r.Topic, r.Partition, r.Offset, r.Timestamp.UnixMilli(), r.Key, r.Headers)
	}))
}

func TestNullAndEmptyStayDistinct(t *testing.T) {
	c := newCluster(t)
	in := c.topic("in", 1)
	var records []*kgo.Record
	kinds := [][]byte{nil, {}, []byte("some")}
	for _, key := range kinds {
		for _, value := range kinds {
			for _, header := range kinds {
				records = append(records, &kgo.Record{Topic: in, Key: key, Value: value, Headers: []kgo.RecordHeader{{Key: "h", Value: header}}})
			}
		}
	}
	c.produce(records...)

	top := topology.New("nulls")
	raw := topology.Source(top, in, codec.Bytes())
	keep := []topology.SinkOption{topology.KeepKey(), topology.KeepHeaders()}
	raw.To(c.name("direct"), codec.Bytes(), keep...)
	topology.Rebalance(raw, "bytes").To(c.name("shuffled"), codec.Bytes(), keep...)
	pointers := topology.Map(raw, func(b []byte) *string {
		if b == nil {
			return nil
		}
		return new(string(b))
	})
	topology.Rebalance(pointers, "pointers").To(c.name("nullable"), codec.Nullable(codec.String()), keep...)
	c.run(top)

	for _, sink := range []string{"direct", "shuffled", "nullable"} {
		wantSame(t, sink, each(c.awaitRecords(c.name(sink), len(records)), contentOf), each(records, contentOf))
	}
}

func TestConsumedShuffleRecordsAreDeleted(t *testing.T) {
	c := newCluster(t)
	in, out, shuffle := c.topic("in", 2), c.topic("out", 1), c.name("spread-shuffle")
	values := numbered("", 50)
	c.produce(deal(in, 2, values...)...)
	top := topology.New("spread")
	topology.Rebalance(topology.Source(top, in, codec.String()), "spread").To(out, codec.String())
	run := c.run(top)
	c.wantValues(out, values)
	c.await("an empty shuffle topic", func() bool { return maps.Equal(c.starts(shuffle), c.ends(shuffle)) })
	run.stop()

	c.produce(deal(in, 2, "after")...)
	c.runThrough(top, []string{in, shuffle})
	c.wantValues(out, append(values, "after"))
}
