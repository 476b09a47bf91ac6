package integration

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir"
	"github.com/weir/weir/exactlyonce"
)

const failureStatus = "exit status 1"

func TestAMissingSourceTopicIsNamedAndNotCreated(t *testing.T) {
	c := newCluster(t)
	c.claim(linesTopic, 1, countsTopic)
	c.deleteTopic(linesTopic)
	c.start("wordcount").wantFailure(failureStatus, `source topic "lines" does not exist`)
	wantSame(t, "topics that are absent", without([]string{linesTopic}, c.topics()), []string{linesTopic})
	wantSame(t, "internal topics", c.ownTopics(), nil)
}

func TestAnUnreachableBrokerIsNamed(t *testing.T) {
	c := newCluster(t)
	// Other tests listen on free ports, and must not be given this one. The near
	// end of a connection holds its port with nothing listening there.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { _ = listener.Close() }()
	conn, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}).Dial("tcp", listener.Addr().String())
	check(t, err)
	defer func() { _ = conn.Close() }()
	closed := conn.LocalAddr().String()

	p, impatient := c.start("wordcount", "--brokers", closed), c.start("wordcount", "--brokers", closed)
	for path, want := range map[string]int{"/healthz": http.StatusOK, "/readyz": http.StatusServiceUnavailable} {
		if status, _ := impatient.get(path); status != want {
			t.Errorf("without a broker %s answers %d, want %d", path, status, want)
		}
	}
	impatient.stop()
	p.wantFailure(failureStatus, "cannot reach a Kafka broker at "+closed, "refused", "--brokers")
}

func TestAnAppKeepsItsParallelismAndRefusesAnother(t *testing.T) {
	c := newCluster(t)
	c.claim(linesTopic, 2, countsTopic)
	p := c.start("wordcount", "--parallelism", "3")
	p.awaitReady()
	p.stop()

	for _, wrong := range []string{"2", "4"} {
		c.start("wordcount", "--parallelism", wrong).wantFailure(failureStatus, c.name("word-"), "has 3 partitions", "--parallelism 3")
	}
	p = c.start("wordcount")
	p.awaitReady()
	p.wantMetric(2+3, "weir_tasks", `state="running"`)
}

func TestAMisconfiguredInternalTopicIsNamed(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ topic, config, fix string }{
		{"word-changelog", "cleanup.policy=delete", "set it to compact"},
		{"word-shuffle", "cleanup.policy=compact", "set it to delete"},
		{"word-shuffle", "retention.ms=3600000", "set it to -1"},
	} {
		t.Run(test.topic+" "+test.config, func(t *testing.T) {
			c := newCluster(t)
			c.claim(linesTopic, 2, countsTopic)
			topic := c.topic(test.topic, 2, test.config)
			c.start("wordcount").wantFailure(failureStatus, topic, test.config, test.fix)
		})
	}
}

func TestALockedStateFolderIsNamed(t *testing.T) {
	c := newCluster(t)
	c.claim(linesTopic, 1, countsTopic)
	disk := t.TempDir()
	c.start("wordcount", "--state-dir", disk).awaitReady()
	c.start("wordcount", "--state-dir", disk).wantFailure(failureStatus, disk, "locked", "--state-dir")

	c.produce(deal(linesTopic, 1, "unharmed")...)
	c.wantCounts(map[string]int{"unharmed": 1})
}

func TestMovedOffsetsStopTheAppUntilTheyAreAccepted(t *testing.T) {
	c := newCluster(t)
	in, out := c.topic("in", 1), c.topic("out", 1)
	c.produce(deal(in, 1, "a", "b", "c")...)
	c.runThrough(copying(out, in), []string{in})

	c.commit(c.app, in, offsets{0: 1})
	run := c.run(copying(out, in))
	if run.wantFailure(in, "group has offset 1", "as of offset 3", "--accept-moved-offsets"); !errors.Is(run.err, exactlyonce.ErrOffsetsMoved) {
		t.Errorf("got %v, want ErrOffsetsMoved", run.err)
	}
	c.runThrough(copying(out, in), []string{in}, weir.AcceptMovedOffsets())
	c.wantValues(out, []string{"a", "b", "c", "b", "c"})
}

func TestLostInputStopsTheAppUntilItIsAccepted(t *testing.T) {
	c := newCluster(t)
	in, out := c.topic("in", 1), c.topic("out", 1)
	c.produce(deal(in, 1, "read")...)
	c.runThrough(copying(out, in), []string{in})

	c.produce(deal(in, 1, "lost", "lost", "kept")...)
	c.deleteRecords(in, offsets{0: 3})
	run := c.run(copying(out, in))
	if run.wantFailure(in, "--accept-lost-input"); !errors.Is(run.err, exactlyonce.ErrInputLost) {
		t.Errorf("got %v, want ErrInputLost", run.err)
	}
	run = c.run(copying(out, in), weir.AcceptLostInput())
	c.wantValues(out, []string{"read", "kept"})
	run.wantMetric(2, "weir_lost_offsets_total")
}

func TestASourceTopicThatWasCreatedAnewIsNotReadFromTheOldOffset(t *testing.T) {
	c := newCluster(t)
	in, out := c.topic("in", 1), c.topic("out", 1)
	c.produce(deal(in, 1, "old")...)
	c.runThrough(copying(out, in), []string{in})

	c.deleteTopic(in)
	c.topic("in", 1)
	c.produceWith(c.newClient(), deal(in, 1, "first", "second")...)
	c.run(copying(out, in)).wantFailure(in, "created anew", "--accept-lost-input")

	c.runThrough(copying(out, in), []string{in}, weir.AcceptLostInput())
	c.runThrough(copying(out, in), []string{in})
	c.wantValues(out, []string{"old", "first", "second"})
}

func TestExpiredGroupOffsetsDoNotMoveAnApp(t *testing.T) {
	c := newCluster(t)
	in, out := c.topic("in", 1), c.topic("out", 1)
	c.produce(deal(in, 1, "before")...)
	c.runThrough(copying(out, in), []string{in})

	c.deleteGroup()
	c.produce(deal(in, 1, "after")...)
	c.runThrough(copying(out, in), []string{in}, weir.Start(exactlyonce.Start{Latest: true}))
	c.wantValues(out, []string{"before", "after"})
}

func TestADeletedChangelogIsNoticedAlsoAfterTheGroupsOffsetsHaveExpired(t *testing.T) {
	c := newCluster(t)
	in, out := c.topic("in", 1), c.topic("out", 1)
	c.produce(deal(in, 1, "once")...)
	c.runThrough(copying(out, in), []string{in})

	topics := c.ownTopics()
	changelog := topics[slices.IndexFunc(topics, func(name string) bool { return strings.HasSuffix(name, "-changelog") })]
	c.deleteGroup()
	c.deleteTopic(changelog)
	refused := func(opts ...weir.Option) {
		t.Helper()
		run := c.run(copying(out, in), opts...)
		if run.wantFailure(changelog, "deleted", "`reset`", "--start group:"+c.app); !errors.Is(run.err, exactlyonce.ErrOffsetsMoved) {
			t.Errorf("got %v, want ErrOffsetsMoved", run.err)
		}
	}
	refused()
	refused(weir.AcceptMovedOffsets())
	c.createTopic(changelog, 1, "cleanup.policy=compact") // As a tool would that keeps topics in being.
	refused()
	c.wantValues(out, []string{"once"})
}

func TestASourceThatIsNewSinceTheSavepointGetsAWarning(t *testing.T) {
	c := newCluster(t)
	in, out, dir := c.topic("in", 1), c.topic("out", 1), t.TempDir()
	c.produce(deal(in, 1, "old")...)
	first := c.run(copying(out, in))
	first.awaitReady()
	c.awaitNoLag(in)
	check(t, weir.Savepoint(t.Context(), copying(out, in), dir, weir.Brokers(strings.Split(c.brokers, ",")...), weir.AppID(c.app)))
	first.stop()

	c.deleteTopic(in)
	c.topic("in", 1)
	c.produceWith(c.newClient(), deal(in, 1, "skipped", "new")...)
	next := c.successor()
	second := next.run(copying(out, in), weir.FromSavepoint(dir))
	second.awaitReady()
	next.awaitNoLag(in)
	c.wantValues(out, []string{"old", "new"})
	wantMentions(t, second.log.String(), "another topic of this name")
}

func TestASourceTopicThatIsDeletedDuringARunIsNamed(t *testing.T) {
	c := newCluster(t)
	in, out := c.topic("in", 2), c.topic("out", 1)
	stays, leaves := c.run(copying(out, in)), c.run(copying(out, in))
	stays.awaitReady()
	leaves.awaitReady()
	stays.endExpected, leaves.endExpected = true, true
	c.deleteTopic(in)
	leaves.interrupt() // So that the leader's part of a rebalance is the first to see it.
	if stays.wantFailure(fmt.Sprintf("source topic %q does not exist", in)); strings.Contains(stays.err.Error(), "app id") {
		t.Errorf("the message blames the app id: %v", stays.err)
	}
}

func TestAnAppIDThatIsAnotherConsumersGroupIsNamed(t *testing.T) {
	c := newCluster(t)
	in := c.topic("in", 1)
	c.newClient(kgo.ConsumerGroup(c.app), kgo.ConsumeTopics(in))
	c.await("the other consumer to join", func() bool { return c.members() == 1 })
	c.run(copying(c.name("out"), in)).wantFailure(fmt.Sprintf("group %q", c.app), "app id")
}
