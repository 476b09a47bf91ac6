package integration

import (
	"fmt"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir"
	"github.com/weir/weir/codec"
	"github.com/weir/weir/exactlyonce"
	"github.com/weir/weir/topology"
)

// rowsByCRC returns a record for each key, placed as librdkafka's producer would. Its
// value is the key and the suffix, or null without one.
func rowsByCRC(topic string, partitions uint32, suffix string, keys ...string) (records []*kgo.Record) {
	for _, key := range keys {
		r := &kgo.Record{Topic: topic, Partition: int32(crc32.ChecksumIEEE([]byte(key)) % partitions), Key: []byte(key)}
		if suffix != "" {
			r.Value = []byte(key + suffix)
		}
		records = append(records, r)
	}
	return records
}

// largeTable returns a table that takes a while to load, some of its keys, and what
// looking those up gives. Their rows are the last to be changed or deleted.
func (c *cluster) largeTable() (topic string, keys, want []string) {
	const partitions = 5
	topic, keys = c.topic("table", partitions, "cleanup.policy=compact"), numbered("key", 40_000)
	c.produce(rowsByCRC(topic, partitions, " old", keys...)...)
	changed, deleted := keys[:50], keys[50:60]
	c.produce(append(rowsByCRC(topic, partitions, " new", changed...), rowsByCRC(topic, partitions, "", deleted...)...)...)
	for _, key := range changed {
		want = append(want, key+" new")
	}
	for _, key := range deleted {
		want = append(want, key+" missing")
	}
	return topic, keys[:60], want
}

func rowOrMissing(j topology.Joined[string, string, string]) string {
	if !j.HasRight {
		return j.Key + " missing"
	}
	return j.Right
}

func TestATableIsLoadedBeforeTheStreamThatLooksItUp(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		name      string
		instances int
		latest    bool
	}{
		{"one instance", 1, false},
		{"two instances", 2, false},
		{"from the latest", 1, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			c := newCluster(t)
			table, keys, want := c.largeTable()
			in, out := c.topic("in", 3), c.topic("out", 1)
			c.produce(keyed(in, 3, keys...)...)
			top := topology.New("lookup")
			stream := topology.KeyByRecordKey(topology.Source(top, in, codec.String()), "key")
			joined := topology.JoinTable(stream, topology.ReadTable(top, table, codec.String(), codec.String()), "join", topology.LeftOuter)
			topology.Map(joined, rowOrMissing).To(out, codec.String())

			var run *instance
			for range tt.instances {
				run = c.run(top, weir.Start(exactlyonce.Start{Latest: tt.latest}), weir.Parallelism(3))
			}
			if tt.latest {
				run.awaitReady()
				c.produce(keyed(in, 3, keys...)...)
			}
			c.awaitNoLag(in)
			c.wantValues(out, want)
		})
	}
}

func TestAGlobalTableIsLoadedAtEachStartAndThenFollowed(t *testing.T) {
	c := newCluster(t)
	table, keys, want := c.largeTable()
	in, out := c.topic("in", 2), c.topic("out", 1)
	top := topology.New("global")
	rows := topology.ReadGlobalTable(top, table, codec.String(), codec.String())
	joined := topology.JoinGlobal(topology.Source(top, in, codec.String()), rows, func(key string) string { return key }, topology.LeftOuter)
	topology.Map(joined, rowOrMissing).To(out, codec.String())

	for range 2 {
		c.produce(deal(in, 2, keys...)...)
		c.runThrough(top, []string{in})
	}
	c.wantValues(out, append(want, want...))

	c.run(top).awaitReady()
	for suffix, want := range map[string]string{" newer": "key0 newer", "": "key0 missing"} {
		c.produce(rowsByCRC(table, 5, suffix, "key0")...)
		c.await(fmt.Sprintf("a lookup to give %q", want), func() bool {
			c.produce(deal(in, 1, "key0")...)
			c.awaitNoLag(in)
			results := c.read(out)
			return valueOf(results[len(results)-1]) == want
		})
	}
}

func TestAForeignKeyJoinEndsWithTheRowsOfBothTables(t *testing.T) {
	c := newCluster(t)
	table, keys, want := c.largeTable()
	orders, in, out := c.topic("orders", 2), c.topic("in", 1), c.topic("out", 1)
	c.produce(append(rowsByCRC(orders, 2, " order", keys...), keyed(in, 1, keys...)...)...)
	top := topology.New("foreign")
	details := topology.JoinForeignKey(
		topology.ReadTable(top, orders, codec.String(), codec.String()), topology.ReadTable(top, table, codec.String(), codec.String()),
		"details", func(order string) (string, bool) { return strings.CutSuffix(order, " order") }, topology.LeftOuter)
	rows := topology.MapTable(details, func(_ string, j topology.Joined[string, string, string]) string { return rowOrMissing(j) })
	stream := topology.KeyByRecordKey(topology.Source(top, in, codec.String()), "key")
	topology.Map(topology.JoinTable(stream, rows, "join", topology.LeftOuter), rowOrMissing).To(out, codec.String())

	c.run(top, weir.Parallelism(2))
	c.wantValues(out, want)
}
