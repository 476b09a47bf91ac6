package integration

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	linesTopic  = "lines"
	countsTopic = "word-counts"
)

// wantCounts checks that each word's counts are 1 to its total, in order.
func (c *cluster) wantCounts(totals map[string]int) {
	c.t.Helper()
	c.awaitNoLag(linesTopic, c.name("word-shuffle"))
	got := make(map[string]int)
	for _, r := range c.read(countsTopic) {
		word := string(r.Key)
		got[word]++
		if want := fmt.Sprintf(`{"word":%q,"count":%d}`, word, got[word]); valueOf(r) != want {
			c.t.Errorf("got %s, want %s", r.Value, want)
		}
	}
	if !maps.Equal(got, totals) {
		c.t.Errorf("got the totals %v, want %v", got, totals)
	}
}

func TestWordcountGoesOnCountingAfterARestart(t *testing.T) {
	t.Parallel()
	for name, inMemory := range map[string]bool{"on disk": false, "in memory": true} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.claim(linesTopic, 2, countsTopic)
			disk := t.TempDir()
			flags := []string{"--state-dir", disk, fmt.Sprint("--in-memory=", inMemory)}

			c.produce(deal(linesTopic, 2, "To be or", "not  to\tBE", "")...)
			p := c.start("wordcount", flags...)
			c.wantCounts(map[string]int{"to": 2, "be": 2, "or": 1, "not": 1})
			p.stop()

			c.produce(deal(linesTopic, 2, "let it be")...)
			p = c.start("wordcount", flags...)
			c.wantCounts(map[string]int{"to": 2, "be": 3, "or": 1, "not": 1, "let": 1, "it": 1})
			p.stop()

			files, err := os.ReadDir(disk)
			check(t, err)
			if inMemory != (len(files) == 0) {
				t.Errorf("the state folder holds %v", files)
			}
		})
	}
}

func TestDescribeNamesTheTopicsThatARunUses(t *testing.T) {
	c := newCluster(t)
	c.claim(linesTopic, 2, countsTopic)
	describe := c.exec("wordcount", nil, "describe", "--app-id", c.app)
	check(t, describe.wait())
	wantMentions(t, describe.log.String(), "reads lines", "Reduce count", "writes word-counts")
	wantSame(t, "topics after describe", c.ownTopics(), nil)

	c.start("wordcount").awaitReady()
	topics := c.ownTopics()
	wantSame(t, "topics after run", topics, []string{c.name("lines-changelog"), c.name("word-shuffle"), c.name("word-changelog"), c.name("dlq"), c.name("control")})
	wantMentions(t, describe.log.String(), topics...)
}

func TestVariablesSetFlagsAndFlagsOverrideThem(t *testing.T) {
	c := newCluster(t)
	c.claim(linesTopic, 2, countsTopic)
	c.produce(deal(linesTopic, 2, "skipped")...)
	disk := t.TempDir()
	p := c.exec("wordcount", []string{
		"WEIR_BROKERS=" + c.brokers, "WEIR_APP_ID=" + c.app, "WEIR_STATE_DIR=" + disk, "WEIR_HTTP=127.0.0.1:0",
		"WEIR_START=latest", "WEIR_PARALLELISM=3",
	}, "run", "--parallelism", "5")
	p.awaitReady()

	c.produce(deal(linesTopic, 2, "counted")...)
	c.wantCounts(map[string]int{"counted": 1})
	if n := len(c.ends(c.name("word-shuffle"))); n != 5 {
		t.Errorf("the shuffle has %d partitions, want the flag's 5", n)
	}
	_, err := os.Stat(filepath.Join(disk, c.app))
	check(t, err)
}

func TestHTTPServesMetricsAndHealth(t *testing.T) {
	c := newCluster(t)
	c.claim(linesTopic, 2, countsTopic)
	c.produce(append(deal(linesTopic, 2, "a b", "c d e"), &kgo.Record{Topic: linesTopic})...)
	p := c.start("wordcount")
	p.awaitReady()
	c.await("the counts in the metrics", func() bool { return p.metric("weir_records_produced_total", `topic="word-counts"`) == 5 })
	c.awaitNoLag(linesTopic)
	c.await("no lag in the metrics", func() bool { return slices.Equal(p.samples("weir_lag_offsets"), []float64{0, 0, 0, 0}) })

	p.wantMetric(3, "weir_records_consumed_total", `topic="lines"`)
	p.wantMetric(1, "weir_dead_letters_total", `topic="lines"`)
	p.wantMetric(5, "weir_operator_records_total", `operator="count"`)
	p.wantMetric(4, "weir_tasks", `state="running"`)
	p.wantMetric(0, "weir_recoveries_total")
	for path, want := range map[string]int{"/healthz": http.StatusOK, "/metrics": http.StatusOK, "/other": http.StatusNotFound} {
		if status, _ := p.get(path); status != want {
			t.Errorf("%s answers %d, want %d", path, status, want)
		}
	}
}

func TestAtLeastOnceLosesNothingInAKillAndKeepsItsStateWhole(t *testing.T) {
	c := newCluster(t)
	l := c.loadLedger()
	flags := []string{"--guarantee", "at-least-once", shortSession}
	killed, survivor := c.start("ledger", flags...), c.start("ledger", flags...)
	l.awaitWork(killed, survivor)
	killed.kill()

	entries := l.finish(survivor)
	if slices.ContainsFunc(entries, func(r *kgo.Record) bool { return r.Attrs.IsTransactional() }) {
		t.Error("entries were written in a transaction")
	}
	accounts := slices.DeleteFunc(c.read(c.name("account-changelog")), func(r *kgo.Record) bool { return r.Key[0] == 0 })
	if len(accounts) == 0 || slices.ContainsFunc(accounts, func(r *kgo.Record) bool { return !r.Attrs.IsTransactional() }) {
		t.Errorf("not all of %d records of state were written in a transaction, so a kill could leave a part of an epoch", len(accounts))
	}
	var want []string
	for id := range l.sent {
		for _, account := range []string{newTransfer(id).From, newTransfer(id).To} {
			want = append(want, fmt.Sprintf(`{"account":%q,"transfer":%d`, account, id))
		}
	}
	got := each(entries, func(r *kgo.Record) string { posting, _, _ := strings.Cut(valueOf(r), `,"seq"`); return posting })
	slices.Sort(got)
	wantSame(t, "distinct entries", slices.Compact(got), want)
}
