package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir"
	"github.com/weir/weir/codec"
	"github.com/weir/weir/weirtest"
)

// eachCase runs a subtest for each JSON file in WEIR_CONFORMANCE_DIR, or else in a folder of testdata.
func eachCase(t *testing.T, folder string, test func(t *testing.T, path string)) {
	dir := cmp.Or(os.Getenv("WEIR_CONFORMANCE_DIR"), filepath.Join("testdata", folder))
	entries, err := os.ReadDir(dir)
	if os.IsNotExist(err) && !filepath.IsAbs(dir) {
		// A test runs in its package's folder, and the command likely in the module's.
		dir = filepath.Join("..", dir)
		entries, err = os.ReadDir(dir)
	}
	check(t, err)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) != ".json" })
	if len(entries) == 0 {
		t.Fatalf("%s has no *.json files", dir)
	}
	for _, entry := range entries {
		t.Run(strings.TrimSuffix(entry.Name(), ".json"), func(t *testing.T) { test(t, filepath.Join(dir, entry.Name())) })
	}
}

// TestStreamConformance holds Weir to the rows that Apache Flink gave for each case.
func TestStreamConformance(t *testing.T) {
	t.Parallel()
	eachCase(t, "stream", func(t *testing.T, path string) {
		c, err := readCase(path)
		check(t, err)
		if testing.Short() { // For folders of hundreds.
			if diff := (drive{}).differs(t, c); diff != "" {
				t.Fatal(diff)
			}
			return
		}
		cluster := newCluster(t)
		for _, d := range drives() {
			if os.Getenv("WEIR_SKIP_EMBEDDED") != "" { // A run with no outside broker has these.
				break
			}
			if diff := d.differs(t, c); diff != "" {
				t.Fatalf("%s\nwith %+v:\n%s", c.About, d, diff)
			}
		}
		if diff := throughBroker(cluster, c); diff != "" {
			t.Fatalf("%s\nthrough a broker:\n%s", c.About, diff)
		}
	})
}

// drive is one way to put a case through the test driver.
type drive struct {
	OneBatch bool   // Else each element goes through by itself, and "after" is compared.
	Badger   bool   // Else state is in memory.
	Chaos    uint64 // The seed of crashes at random points, or zero for none.
	Combine  bool   // No late output is read, so windows aggregate before their shuffle.
}

func drives() (all []drive) {
	for _, oneBatch := range []bool{false, true} {
		all = append(all, drive{OneBatch: oneBatch}, drive{OneBatch: oneBatch, Combine: true}, drive{OneBatch: oneBatch, Badger: true})
		for seed := range uint64(4) {
			all = append(all, drive{OneBatch: oneBatch, Chaos: seed + 1, Badger: seed == 0, Combine: seed == 1})
		}
	}
	return all
}

func (d drive) differs(t *testing.T, c streamCase) string {
	if d.Combine && c.Job.Kind == "window" {
		c.Late = nil
	}
	return c.differs(d.run(t, c), !d.OneBatch)
}

// elements returns the input with its final watermark.
func (c streamCase) elements() []element {
	return append(slices.Clone(c.Input), element{Watermark: new(int64(math.MaxInt64))})
}

func (d drive) run(t *testing.T, c streamCase) (got result) {
	var opts []weirtest.Option
	if d.Badger {
		opts = append(opts, weirtest.OnDisk(t.TempDir()))
	}
	if d.Chaos != 0 {
		opts = append(opts, weirtest.Chaos(d.Chaos))
	}
	b := jobBuilder{t: t, connected: !d.OneBatch && c.Job.twoInputs(), wantsLate: !d.Combine}
	driver := weirtest.New(t, b.build(c.Job), opts...)
	defer driver.Close()
	input, right := weirtest.NewTopic(driver, "input", codec.JSON[element]()), weirtest.NewTopic(driver, "right", codec.JSON[element]())
	sinks := map[*weirtest.Topic[row]]*[]row{weirtest.NewTopic(driver, "output", codec.JSON[row]()): &got.output}
	if b.writesLate {
		sinks[weirtest.NewTopic(driver, "late", codec.JSON[row]())] = &got.late
	}
	collect := func(after int) {
		for topic, rows := range sinks {
			for _, r := range topic.Values() {
				r.After = after
				*rows = append(*rows, r)
			}
		}
	}
	if d.OneBatch {
		input.Send(c.elements()...)
		collect(0)
		return got
	}
	for i, e := range c.elements() {
		if !b.connected || e.Side != "right" {
			input.Send(e)
		}
		if b.connected && e.Side != "left" {
			right.Send(e)
		}
		collect(i)
	}
	return got
}

// timeless reports whether a case gives its rows however the records of different
// keys and the watermarks overtake each other. It must do so with no watermarks at all.
func (c streamCase) timeless(t *testing.T) bool {
	for next := c.Job.Then; next != nil; next = next.Then {
		if next.Trigger != nil || next.Evictor != nil || next.Function == "list" || next.Window.Type == "count" {
			return false
		}
	}
	if c.Job.Within != 0 && (c.Job.Skip != nil || c.Job.Pattern[len(c.Job.Pattern)-1].Link == "not_followed_by") {
		return false // A match can have the time of whichever watermark shows it.
	}
	watermark := int64(math.MinInt64)
	for _, e := range c.Input {
		if e.Watermark != nil {
			watermark = max(watermark, *e.Watermark)
		} else if e.Time+min(c.Job.Delay, 0) <= watermark {
			return false
		}
	}
	c.Input = slices.DeleteFunc(slices.Clone(c.Input), func(e element) bool { return e.Watermark != nil })
	return drive{OneBatch: true}.differs(t, c) == ""
}

// throughBroker deals a timeless case over three partitions. Any other goes through
// one, from which a shuffle keeps the order of records and watermarks.
func throughBroker(cluster *cluster, c streamCase) string {
	t := cluster.t
	partitions, parallelism, timeless := int32(1), 3, c.timeless(t)
	if timeless {
		partitions = 3
	} else if c.Job.Then != nil {
		parallelism = 1
	}
	t.Logf("through a broker with %d input partitions and a parallelism of %d", partitions, parallelism)
	b := jobBuilder{t: t, prefix: cluster.name(""), connected: timeless && c.Job.twoInputs(), wantsLate: !timeless}
	top := b.build(c.Job)
	sources := []string{cluster.topic("input", partitions)}
	if b.connected {
		sources = append(sources, cluster.topic("right", partitions))
	}
	output, late := cluster.topic("output", 1), cluster.topic("late", 1)
	var records []*kgo.Record
	for _, e := range c.elements() {
		value, err := json.Marshal(e)
		check(t, err)
		for side, topic := range sources {
			for p := range partitions {
				ownSide := !b.connected || (side == 1) == (e.Side == "right")
				if e.Watermark != nil || ownSide && p == int32(crc32.ChecksumIEEE([]byte(e.Key))%uint32(partitions)) {
					records = append(records, &kgo.Record{Topic: topic, Partition: p, Value: value})
				}
			}
		}
	}
	cluster.produce(records...)
	for _, name := range b.shuffles {
		sources = append(sources, cluster.name(fmt.Sprint(name, "-shuffle")))
	}
	in := cluster.run(top, weir.Parallelism(parallelism))
	in.awaitReady()
	cluster.awaitNoLag(sources...)
	rows := func(topic string, atLeast int) (rows []row) {
		for _, record := range cluster.awaitRecords(topic, atLeast) {
			var r row
			check(t, json.Unmarshal(record.Value, &r))
			rows = append(rows, r)
		}
		return rows
	}
	rows(output, len(c.Output))
	in.stop()
	return c.differs(result{rows(output, 0), rows(late, 0)}, false)
}
