package weir

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/exactlyonce"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/secure"
	"github.com/weir/weir/internal/state"
	"github.com/weir/weir/processor"
	"github.com/weir/weir/topology"
)

// Option configures a run.
type Option func(*config)

type config struct {
	engine.Config
	parallelism int
	inMemory    bool
	http        string
	web         web

	security        Security
	securityMistake error
	clientOptions   []kgo.Opt
}

// Brokers sets the addresses through which the cluster is found. The default is
// localhost:9092.
func Brokers(addresses ...string) Option { return func(c *config) { c.Brokers = addresses } }

// AppID names the app: its consumer group, and the start of its internal topics'
// names. The default is the topology's name. A new id is a new app, with no state.
func AppID(id string) Option { return func(c *config) { c.App = id } }

// StateDir sets the folder for the local copy of state. The default is "weir" in
// the user's cache folder. Apps may share one; instances of one app may not. The
// folder can be lost at any time, at the cost of a restore from Kafka.
func StateDir(dir string) Option { return func(c *config) { c.StateDir = dir } }

// InMemory keeps the local copy of state on the heap, not in a folder. All state
// must fit, and every start restores it from Kafka.
func InMemory() Option { return func(c *config) { c.inMemory = true } }

// Memory bounds the state caches, Badger and the buffers together, in bytes; 128 MB is the
// least. By default they are sized as for 1 GB, but nothing holds the process to that. [Main]
// also tells Go's collector; a program that calls [Run] should set GOMEMLIMIT to three quarters.
func Memory(bytes int64) Option { return func(c *config) { c.Memory = bytes } }

// HTTP serves the web page, queries, /metrics, /healthz and /readyz on HOST:PORT. "8080"
// and ":8080" are on loopback; beyond it, see [HTTPToken]. Port 0 picks a free one, which
// is logged. By default nothing is served.
func HTTP(address string) Option { return func(c *config) { c.http = address } }

// SessionTimeout sets how long an instance may be silent before the others take
// its tasks. The default is 10 seconds. Kafka's default minimum is 6.
func SessionTimeout(d time.Duration) Option { return func(c *config) { c.SessionTimeout = d } }

// Parallelism sets the partition count of shuffles, and so the number of tasks
// after each. An app keeps the count that it first ran with. The default is that
// of its widest source.
func Parallelism(partitions int) Option { return func(c *config) { c.parallelism = partitions } }

// CommitInterval sets the time between commits. The default is 100 ms. Results
// wait about that long in each stage; a longer one costs less. Under a backlog it
// widens up to tenfold, but not past a second.
func CommitInterval(d time.Duration) Option { return func(c *config) { c.CommitInterval = d } }

// Guarantee sets what the run promises across failures. The default is
// exactlyonce.ExactlyOnce.
func Guarantee(g exactlyonce.Guarantee) Option { return func(c *config) { c.Guarantee = g } }

// Start sets where a new app begins. The default is the earliest offsets.
func Start(start exactlyonce.Start) Option { return func(c *config) { c.Start = start } }

// FromSavepoint starts a new app from a savepoint, which every instance must be able to
// read. The app's id, parallelism and topology may differ from those that it was taken
// with; state is matched by the names of operators. An app that has started from it goes
// on from where it was.
func FromSavepoint(location string) Option { return func(c *config) { c.Savepoint = location } }

// DropUnclaimedState leaves out a savepoint's state that no operator declares. By default
// such state is refused.
func DropUnclaimedState() Option { return func(c *config) { c.DropUnclaimed = true } }

// Standbys makes that many other instances keep a current copy of each stateful task, so
// that a failover needs no restore. The default is none. Give all instances the same.
func Standbys(copies int) Option { return func(c *config) { c.Standbys = copies } }

// InstanceID makes the instance a static member under a name that no other has. It then
// stays in the group when it stops, and gets its tasks back if it returns within the
// session timeout. Until then nobody runs them.
func InstanceID(name string) Option { return func(c *config) { c.InstanceID = name } }

// Paused runs without reading any source. It lets a savepoint be taken of an app that
// cannot go on.
func Paused() Option { return func(c *config) { c.Paused = true } }

// OnError sets what happens when user code fails. The default is processor.Stop.
func OnError(action processor.ErrorAction) Option { return func(c *config) { c.OnError = action } }

// AcceptMovedOffsets takes group offsets that someone has moved, and keeps the
// state as it is. By default that stops the run with exactlyonce.ErrOffsetsMoved.
func AcceptMovedOffsets() Option { return func(c *config) { c.AcceptMoved = true } }

// AcceptLostInput goes on past input that retention deleted unread, and counts it.
// By default that stops the run with exactlyonce.ErrInputLost.
func AcceptLostInput() Option { return func(c *config) { c.AcceptLost = true } }

// Logger sets the logger. The default is slog.Default().
func Logger(log *slog.Logger) Option { return func(c *config) { c.Logger = log } }

func configure(t *topology.Topology, opts []Option) config {
	c := config{Config: engine.Config{
		OnError: processor.Stop,
		Graph:   flow.GraphOf(t), App: t.Name(), Brokers: []string{kafka.DefaultBroker}, StateDir: state.DefaultDir(),
		SessionTimeout: 10 * time.Second, CommitInterval: 100 * time.Millisecond, Guarantee: exactlyonce.ExactlyOnce,
	}}
	if c.Start = c.Graph.Defaults.Start; c.Graph.Defaults.Brokers != nil {
		c.Brokers = c.Graph.Defaults.Brokers
	}
	for _, opt := range opts {
		opt(&c)
	}
	c.Logger, c.Parallelism = cmp.Or(c.Logger, slog.Default()), int32(c.parallelism)
	return c
}

// check returns every mistake in the topology and the options. It sets c.Access.
func (c *config) check() error {
	const mostPartitions = 10_000
	problems := []error{c.Graph.Check()}
	unless := func(ok bool, format string, args ...any) {
		if !ok {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	err := flow.CheckTopic(c.App)
	unless(err == nil || c.App == c.Graph.Name, "--app-id: %w", err)
	unless(len(c.Brokers) > 0 && !slices.Contains(c.Brokers, ""), "--brokers is %q; give host:port, or several with commas", c.Brokers)
	unless(c.inMemory || c.StateDir != "", "--state-dir is empty; give a folder")
	unless(c.Memory == 0 || c.Memory >= engine.LeastMemory, "--memory is too small; give 128MB or more, with its unit")
	unless(c.SessionTimeout >= 500*time.Millisecond && c.SessionTimeout <= time.Hour, "--session-timeout is %v; give 500ms to 1h", c.SessionTimeout)
	unless(c.CommitInterval >= time.Millisecond, "--commit-interval is %v; give 1ms or more", c.CommitInterval)
	unless(c.parallelism >= 0 && c.parallelism <= mostPartitions, "--parallelism is %d; give 1 to %d, or 0 for the default", c.parallelism, mostPartitions)
	unless(c.Guarantee == exactlyonce.ExactlyOnce || c.Guarantee == exactlyonce.AtLeastOnce, "--guarantee: %q is not a guarantee; use exactly-once or at-least-once", c.Guarantee)
	problems = append(problems, flow.CheckAction(c.OnError))
	unless(c.Standbys >= 0, "--standbys is %d; give 0 or more", c.Standbys)
	err = flow.CheckTopic(c.InstanceID)
	unless(err == nil || c.InstanceID == "", "--instance-id: %w", err)
	s := c.Start
	unless(s == exactlyonce.Start{Latest: s.Latest} || s == exactlyonce.Start{Time: s.Time} || s == exactlyonce.Start{Group: s.Group}, "the start is %+v; set one of its fields", s)
	c.Access, err = secure.Open(c.security, c.clientOptions, c.Logger)
	return errors.Join(append(problems, c.securityMistake, err)...)
}
