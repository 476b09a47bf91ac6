package integration

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/codec"
	"github.com/weir/weir/processor"
	"github.com/weir/weir/topology"
)

func TestMergeJoinsStreamsAndFanOutFeedsEachReader(t *testing.T) {
	c := newCluster(t)
	left, right := c.topic("left", 1), c.topic("right", 3)
	c.produce(append(deal(left, 1, "ant", "bee"), deal(right, 3, "asp", "cat", "dog")...)...)

	top := topology.New("diamond")
	rights := topology.Source(top, right, codec.String())
	all := topology.Merge(topology.Source(top, left, codec.String()), topology.Map(rights, strings.ToUpper))
	all.To(c.name("all"), codec.String())
	topology.Filter(all, func(s string) bool { return s[0] == 'a' || s[0] == 'A' }).To(c.name("some"), codec.String())
	topology.Merge(rights, topology.Rebalance(rights, "spread")).To(c.name("twice"), codec.String())
	c.runThrough(top, []string{left, right, c.name("spread-shuffle")})

	c.wantValues(c.name("all"), []string{"ant", "bee", "ASP", "CAT", "DOG"})
	c.wantValues(c.name("some"), []string{"ant", "ASP"})
	c.wantValues(c.name("twice"), []string{"asp", "cat", "dog", "asp", "cat", "dog"})
}

func TestToEachWritesEachRecordToItsOwnTopic(t *testing.T) {
	c := newCluster(t)
	in := c.topic("in", 2)
	c.topic("a", 3) // The others are left for Weir to create.
	c.produce(deal(in, 2, "a1", "b1", "a2", "c1", "b2")...)
	top := topology.New("route")
	topology.Source(top, in, codec.String()).ToEach(func(s string) string { return c.name(s[:1]) }, codec.String())
	c.runThrough(top, []string{in})

	c.wantValues(c.name("a"), []string{"a1", "a2"})
	c.wantValues(c.name("b"), []string{"b1", "b2"})
	c.wantValues(c.name("c"), []string{"c1"})
}

func TestASinkStampsEventTimeCappedAtNow(t *testing.T) {
	c := newCluster(t)
	in, byEvent, byClock := c.topic("in", 1), c.topic("event", 1), c.topic("clock", 1)
	began, past := time.Now().Truncate(time.Millisecond), time.Date(2001, 2, 3, 4, 5, 6, 7e6, time.UTC)
	for _, at := range []time.Time{past, began.AddDate(30, 0, 0)} {
		c.produce(deal(in, 1, at.Format(`"`+time.RFC3339Nano+`"`))...)
	}
	top := topology.New("stamps")
	times := topology.Source(top, in, codec.JSON[time.Time](), topology.EventTime(func(at time.Time) time.Time { return at }, 0))
	times = topology.Rebalance(times, "spread")
	times.To(byEvent, codec.JSON[time.Time]())
	times.To(byClock, codec.JSON[time.Time](), topology.WallClock())
	times.To(c.topic("brief", 1, "retention.ms=3600000"), codec.JSON[time.Time]())
	run := c.run(top)

	stamp := func(r *kgo.Record) string {
		if r.Timestamp.Before(began) || r.Timestamp.After(time.Now()) {
			return r.Timestamp.UTC().String()
		}
		return "now"
	}
	wantSame(t, "stamps by event time", each(c.awaitRecords(byEvent, 2), stamp), []string{past.String(), "now"})
	wantSame(t, "stamps by the clock", each(c.awaitRecords(byClock, 2), stamp), []string{"now", "now"})
	wantMentions(t, run.log.String(), "older than its topic's retention", "topic="+c.name("brief"))
}

func TestEachTaskOpensAndClosesOnce(t *testing.T) {
	c := newCluster(t)
	in := c.topic("in", 4)
	var mu sync.Mutex
	var events []string
	build := func(instance string) *topology.Topology {
		top := topology.New("lifecycle")
		topology.Transform(topology.Source(top, in, codec.String()), "watch", func(op *processor.Operator[string, string]) error {
			note := func(event string) error {
				mu.Lock()
				defer mu.Unlock()
				events = append(events, fmt.Sprint(instance, " ", event, " ", op.Partition()))
				return nil
			}
			op.OnRecord(func(string) error { return nil })
			op.OnClose(func() error { return note("closes") })
			return note("opens")
		}).To(c.name("out"), codec.String())
		return top
	}
	wantEvents := func(when string, want ...string) {
		t.Helper()
		mu.Lock()
		defer mu.Unlock()
		wantSame(t, "events "+when, events, want)
		events = nil
	}

	first := c.run(build("first"))
	c.produce(deal(in, 4, numbered("", 8)...)...)
	c.awaitNoLag(in)
	wantEvents("at the start", numbered("first opens ", 4)...)

	second := c.run(build("second"))
	c.await("two tasks to move", func() bool { return second.metric("weir_tasks", `state="running"`) == 2 })
	wantEvents("in a rebalance", "first closes 2", "first closes 3", "second opens 2", "second opens 3")

	second.stop()
	c.await("the tasks to come back", func() bool { return first.metric("weir_tasks", `state="running"`) == 4 })
	wantEvents("when one stops", "second closes 2", "second closes 3", "first opens 2", "first opens 3")

	first.stop()
	wantEvents("at the end", numbered("first closes ", 4)...)
}

func TestAFailureInUserCodeNamesItsRecordAndLosesNothing(t *testing.T) {
	t.Parallel()
	errRefused := errors.New("the handler refuses")
	for name, fail := range map[string]func() error{
		"error": func() error { return errRefused },
		"panic": func() error { panic(errRefused) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			in, out := c.topic("in", 2), c.topic("out", 1)
			build := func(onPoison func() error) *topology.Topology {
				top := topology.New("fragile")
				topology.Transform(topology.Source(top, in, codec.String()), "picky", func(op *processor.Operator[string, string]) error {
					op.OnRecord(func(s string) error {
						if op.Emit(s); s == "poison" {
							return onPoison()
						}
						return nil
					})
					return nil
				}).To(out, codec.String())
				return top
			}
			run := c.run(build(fail))
			c.produce(deal(in, 2, "a", "b", "c", "d")...)
			c.awaitNoLag(in)

			c.produce(onto(in, 1, "poison", "e")...)
			run.wantFailure(`"picky"`, fmt.Sprintf("topic %q, partition 1, offset 2", in), errRefused.Error(), "operators_test.go")
			if name == "error" && !errors.Is(run.err, errRefused) {
				t.Errorf("%v does not wrap the handler's error", run.err)
			}
			if got := c.committed(in)[1]; got != 2 {
				t.Errorf("the committed offset is %d, want that of the record that failed", got)
			}
			c.wantValues(out, []string{"a", "b", "c", "d"})

			c.runThrough(build(func() error { return nil }), []string{in})
			c.wantValues(out, []string{"a", "b", "c", "d", "poison", "e"})
		})
	}
}
