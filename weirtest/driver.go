package weirtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/metrics"
	"github.com/weir/weir/internal/state"
	"github.com/weir/weir/processor"
	"github.com/weir/weir/topology"
)

// TB is the part of testing.TB that a driver uses.
type TB interface {
	Helper()
	Fatal(args ...any)
	Cleanup(func())
}

// Driver runs a topology. It is not safe for concurrent use.
type Driver struct {
	config

	tb      TB
	outside *flow.Outside
	ctx     context.Context
	cancel  context.CancelFunc
	graph   *flow.Graph
	plan    *flow.Plan
	metrics *metrics.Set
	backend state.Backend
	logs    map[string][]*log
	globals map[*flow.Global]flow.GlobalTable
	tasks   []*task
	views   []*state.Store // Handed out by State.

	commits  int
	together bool // Input waits until Together returns.
	trying   bool // A failure is for Try to return.
	failure  error
}

// New starts the topology, and closes it when the test ends. Any failure fails the
// test. tb may be nil, as in an example; a failure is then a panic.
func New(tb TB, t *topology.Topology, opts ...Option) *Driver {
	d := &Driver{
		config: config{counts: make(map[string]int32), now: processor.At(time.Now()), onError: processor.Stop},
		tb:     tb, graph: flow.GraphOf(t), metrics: metrics.New(), logs: make(map[string][]*log), globals: make(map[*flow.Global]flow.GlobalTable),
	}
	d.ctx, d.cancel = context.WithCancel(context.Background())
	for _, opt := range opts {
		opt(&d.config)
	}
	if d.openSinks {
		d.outside = &flow.Outside{Leaving: func() bool { return false }, Stopping: d.ctx}
	}
	if tb != nil {
		tb.Helper()
		tb.Cleanup(d.Close)
	}
	d.check(flow.CheckAction(d.onError))
	d.check(d.start(d.graph))
	return d
}

func (d *Driver) start(g *flow.Graph) (err error) {
	if err := g.Check(); err != nil {
		return err
	}
	for _, topic := range g.SourceTopics() {
		d.counts[topic] = cmp.Or(d.counts[topic], 1)
	}
	layout, err := g.Resolve(g.Name, d.counts, d.parallelism)
	if err != nil {
		return err
	}
	if d.plan, err = g.Plan(g.Name, layout); err != nil {
		return err
	}
	if d.dir == "" {
		d.backend = state.NewMemory()
	} else if d.backend, err = state.OpenBadger(d.dir, state.BadgerMemory{}, slog.Default()); err != nil {
		return err
	}
	for _, global := range g.Globals {
		d.globals[global] = global.New()
	}
	for _, stage := range d.plan.Stages {
		for _, in := range stage.Inputs {
			d.counts[in.Topic] = in.Partitions
		}
		for p := range stage.Tasks {
			t := &task{d: d, stage: stage, partition: p, offsets: make([]int64, len(stage.Topics(p)))}
			if t.local, err = state.OpenLocal(d.backend, fmt.Sprint(stage.Name, "/", p)); err != nil {
				return err
			}
			if len(t.local.Marker()) > 0 {
				return fmt.Errorf("the folder %s holds an app's state; give OnDisk an empty one", d.dir)
			}
			d.tasks = append(d.tasks, t)
			if err := t.open(); err != nil {
				return err
			}
		}
	}
	return nil
}

// check fails the test on an error.
func (d *Driver) check(err error) {
	for _, view := range d.views {
		err = cmp.Or(err, view.Err())
	}
	if d.views = nil; err == nil {
		return
	}
	switch d.failure = cmp.Or(d.failure, err); {
	case d.trying:
	case d.tb == nil:
		panic("weirtest: " + err.Error())
	default:
		d.tb.Helper()
		d.tb.Fatal("weirtest: ", err)
	}
}

// settle runs the tasks until none has anything left to commit.
func (d *Driver) settle() error {
	if d.failure != nil {
		return fmt.Errorf("the topology has stopped, and runs again only after Crash: %w", d.failure)
	}
	for before := -1; before != d.commits && !d.together; {
		before = d.commits
		for _, t := range d.tasks {
			if err := t.run(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Driver) helper() func() {
	if d.tb == nil {
		return func() {}
	}
	return d.tb.Helper
}

// Together runs fn, and lets the topology see what fn sends only afterwards, as a
// backlog.
func (d *Driver) Together(fn func()) {
	d.helper()()
	was := d.together
	d.together = true
	fn()
	d.together = was
	d.check(d.settle())
}

// Try runs fn, and returns the error that stopped the topology during it, or nil,
// where it would otherwise fail the test. After an error, only [Driver.Crash] makes
// the topology run again.
func (d *Driver) Try(fn func()) error {
	d.trying = true
	defer func() { d.trying = false }()
	fn()
	return d.failure
}

// Watermark raises the watermark of every source partition to t.
func (d *Driver) Watermark(t processor.Time) {
	d.helper()()
	for topic := range d.plan.Layout.Topics {
		for _, l := range d.topic(topic) {
			l.addWatermark(t)
		}
	}
	d.check(d.settle())
}

// Finish raises all watermarks to the end of time, which closes every window.
func (d *Driver) Finish() {
	d.helper()()
	d.Watermark(processor.MaxTime)
}

// Now returns the driver's wall clock.
func (d *Driver) Now() time.Time { return d.now.UTC() }

// Advance moves the wall clock, and stops it at each timer on the way. Partitions
// go idle by this clock too.
func (d *Driver) Advance(by time.Duration) {
	d.helper()()
	d.check(d.settle())
	for end := d.now.Add(by); d.now < end && d.failure == nil; {
		next := end
		for _, t := range d.tasks {
			if !d.together {
				next = min(next, t.flow.NextWake())
			}
		}
		d.now = max(next, d.now+1)
		d.check(d.settle())
	}
}

// Crash drops all operators, and opens them again from what was committed.
func (d *Driver) Crash() {
	d.helper()()
	d.failure = nil
	var errs []error
	for _, t := range d.tasks {
		errs = append(errs, t.reopen())
	}
	d.check(errors.Join(errs...))
	d.check(d.settle())
}

// Close closes the operators and the state. New does so when its test ends.
func (d *Driver) Close() {
	d.helper()()
	d.cancel()
	var errs []error
	for _, t := range d.tasks {
		errs = append(errs, t.close())
	}
	if d.backend != nil {
		errs = append(errs, d.backend.Close())
	}
	d.tasks, d.backend = nil, nil
	d.check(errors.Join(errs...))
}
