package integration

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir"
	"github.com/weir/weir/bounded"
	"github.com/weir/weir/codec"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/topology"
	"github.com/weir/weir/weirtest"
)

// TestSQLConformance holds each query to Apache Flink's result: in the test driver, with crashes,
// as a replay, and live with a restore in the middle.
func TestSQLConformance(t *testing.T) {
	t.Parallel()
	eachCase(t, "sql", func(t *testing.T, path string) {
		c, err := readSQLCase(path)
		check(t, err)
		if !c.compiles(t) {
			return
		}
		partitions := 3
		if c.dependsOnOrder(t) {
			t.Log("the result depends on the order of arrival, so there is one partition")
			partitions = 1
			if os.Getenv("WEIR_CONFORMANCE_DIR") == "" {
				t.Error("no case that comes with the tests depends on that order")
			}
		}
		drives := []sqlDrive{{Partitions: 1}, {Partitions: 1, Backlog: true}, {Partitions: partitions, LastTableFirst: true}}
		var cluster *cluster
		if !testing.Short() { // Which is for folders of hundreds.
			cluster = newCluster(t)
			drives = append(drives, sqlDrive{Partitions: partitions, Chaos: 1, Badger: true}, sqlDrive{Partitions: partitions, Chaos: 2, LastTableFirst: true})
		}
		if os.Getenv("WEIR_SKIP_EMBEDDED") != "" { // A run with no outside broker has these.
			drives = nil
		}
		for _, d := range drives {
			if diff := c.differs(d.run(t, c)); diff != "" {
				t.Fatalf("%s\nwith %+v:\n%s", c.Query, d, diff)
			}
		}
		if cluster != nil {
			c.throughBroker(cluster, partitions)
		}
	})
}

// compiles checks a case's refusal or its columns, and reports whether there are rows to check.
func (c sqlCase) compiles(t *testing.T) bool {
	_, n, err := c.compile("", "")
	if c.Error != "" {
		// The line under the message quotes the query, and so proves nothing.
		if err == nil || !strings.Contains(strings.ToLower(strings.Split(err.Error(), "\n")[0]), strings.ToLower(c.Error)) {
			t.Fatalf("%s\ngave the error %v, want one with %q", c.Query, err, c.Error)
		}
		return false
	}
	check(t, err)
	var columns []sqlColumn
	for _, f := range n.Fields() {
		columns = append(columns, sqlColumn{f.Name, f.Type.String()})
	}
	if !slices.Equal(columns, c.Columns) {
		t.Fatalf("%s\nhas the columns\n%v, want\n%v", c.Query, columns, c.Columns)
	}
	if c.AppendOnly && n.Updating {
		t.Fatalf("%s\nis updated by %s, and should be append-only", c.Query, n.Updater())
	}
	return true
}

var breaksTiesByArrival = regexp.MustCompile(`(?i)\b(ROW_NUMBER|ROWS|LAG|MATCH_RECOGNIZE)\b`)

func (c sqlCase) dependsOnOrder(t *testing.T) bool {
	return breaksTiesByArrival.MatchString(c.Query) && c.differs(sqlDrive{Partitions: 1, Backlog: true}.run(t, c.reversed())) != ""
}

// sqlDrive is one way to put a case through the test driver.
type sqlDrive struct {
	Partitions     int
	Backlog        bool // Else each row goes through by itself.
	LastTableFirst bool
	Badger         bool
	Chaos          uint64
}

func (c sqlCase) topology(t *testing.T, prefix, options string) *topology.Topology {
	top, _, err := c.compile(prefix, ", 'scan.watermark.idle-timeout' = "+options)
	check(t, err)
	return top
}

func (d sqlDrive) run(t *testing.T, c sqlCase) [][]byte {
	var opts []weirtest.Option
	names := c.tableNames()
	for _, name := range names {
		opts = append(opts, weirtest.Partitions(c.topicOf(name), d.Partitions))
	}
	if d.Badger {
		opts = append(opts, weirtest.OnDisk(t.TempDir()))
	}
	if d.Chaos != 0 {
		opts = append(opts, weirtest.Chaos(d.Chaos))
	}
	if d.LastTableFirst {
		slices.Reverse(names)
	}
	top := c.topology(t, "", "'0 s'")
	driver := weirtest.New(t, top, opts...)
	defer driver.Close()
	output := weirtest.NewTopic(driver, "output", codec.Bytes())
	feed := func() {
		for _, name := range c.read(top, "", names) {
			table, topic := c.Tables[name], weirtest.NewTopic(driver, c.topicOf(name), codec.Bytes())
			for i, row := range table.Rows {
				key, partition := table.place(i, d.Partitions)
				topic.Partition(partition).SendRecords(weirtest.Record[[]byte]{Key: key, Value: row})
			}
		}
	}
	if d.Backlog {
		driver.Together(feed)
	} else {
		feed()
	}
	driver.Finish()
	return output.Values()
}

// read returns those of the tables that a topology reads.
func (c sqlCase) read(top *topology.Topology, prefix string, names []string) (read []string) {
	for _, name := range names {
		for _, node := range flow.GraphOf(top).Nodes {
			if node.Source != nil && slices.Contains(node.Source.Topics, prefix+c.topicOf(name)) {
				read = append(read, name)
			}
		}
	}
	return read
}

func (t sqlTable) records(topic string, partitions int) (records []*kgo.Record) {
	for i, row := range t.Rows {
		key, partition := t.place(i, partitions)
		records = append(records, &kgo.Record{Topic: topic, Partition: int32(partition), Key: key, Value: row})
	}
	return records
}

func recordValues(records []*kgo.Record) (values [][]byte) {
	for _, record := range records {
		values = append(values, record.Value)
	}
	return values
}

func (c sqlCase) throughBroker(cluster *cluster, partitions int) {
	t, prefix := cluster.t, cluster.name("")
	var sources []string
	var halves [2][]*kgo.Record
	for _, name := range c.read(c.topology(t, prefix, "'0 s'"), prefix, c.tableNames()) {
		table, topic := c.Tables[name], cluster.topic(c.topicOf(name), int32(partitions))
		sources = append(sources, topic)
		records := table.records(topic, partitions)
		halves[0], halves[1] = append(halves[0], records[:len(records)/2]...), append(halves[1], records[len(records)/2:]...)
	}
	output, replayed := cluster.topic("output", 1), cluster.topic("replayed", 1)
	differs := func(topic string) string { return c.differs(recordValues(cluster.read(topic))) }

	cluster.produce(halves[0]...)
	cluster.runThrough(c.topology(t, prefix, "'0 s'"), sources, weir.Parallelism(partitions))
	cluster.produce(halves[1]...)
	// This one has an empty folder. The clock takes the place of the end of the input.
	in := cluster.run(c.topology(t, prefix, "'1 ms', 'scan.watermark.close-when-quiet' = '1 s'"), weir.Parallelism(partitions))
	var diff string
	defer func() {
		if diff != "" {
			t.Errorf("%s\nthrough a broker:\n%s", c.Query, diff)
		}
	}()
	in.awaitReady()
	cluster.awaitNoLag(sources...)
	cluster.await("the result", func() bool { diff = differs(output); return diff == "" })
	in.stop()
	diff = differs(output)

	cluster.replay(c.topology(t, prefix, "'0 s'"), bounded.Output(output, replayed))
	if diff := differs(replayed); diff != "" {
		t.Errorf("%s\nas a replay:\n%s", c.Query, diff)
	}
}
