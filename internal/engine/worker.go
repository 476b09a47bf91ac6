package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weir/weir/internal/align"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/group"
	"github.com/weir/weir/internal/host"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/state"
	"github.com/weir/weir/processor"
)

// errStopped ends a task at an epoch's end, once it has been asked to stop.
var errStopped = errors.New("the task was stopped")

// worker is one task's goroutine.
type worker struct {
	*tenure
	id     group.Task
	stage  *flow.Stage
	inputs []flow.Input
	log    *slog.Logger
	wake   kafka.Signal

	local     *state.Local
	changelog [16]byte
	topicIDs  map[string]kafka.TopicID // Of the inputs.
	written   int64                    // State records, ever.
	importing bool
	turn      turn
	task      *flow.Task
	inlets    []*inlet
	window    window

	opening   context.Context // Ends when the task is asked to stop.
	interrupt context.CancelFunc
	stopping  atomic.Bool
	barrier   atomic.Pointer[barrier] // Set while the committer waits for an epoch.
	busy      atomic.Bool             // The open epoch may have something in it.
	behind    atomic.Bool             // An input has a backlog.
	unstored  atomic.Int32            // Sealed epochs that the backend does not have.
	open      atomic.Bool
	ended     atomic.Bool
	failed    bool // Read it only once ended is set.
}

func newWorker(t *tenure, id group.Task, stage *flow.Stage) *worker {
	w := &worker{tenure: t, id: id, stage: stage, inputs: stage.Topics(id.Partition), log: t.Logger.With("task", id.String()), wake: kafka.NewSignal()}
	w.turn = t.turn(id)
	w.opening, w.interrupt = context.WithCancel(t.ctx)
	return w
}

func (w *worker) partition(topic string) kafka.Partition {
	return kafka.Partition{Topic: topic, Number: w.id.Partition}
}

// stop asks the task to commit what it has, and end.
func (w *worker) stop() {
	w.stopping.Store(true)
	w.interrupt()
	w.wake.Raise()
}

func (w *worker) run(s *survey) {
	defer w.interrupt()
	err := errStopped
	if w.turn.take(w.opening) {
		err = w.work(s)
		w.turn.give()
	}
	switch {
	case err == nil, errors.Is(err, errStopped), w.ctx.Err() != nil, errors.Is(err, context.Canceled) && w.stopping.Load():
	case errors.Is(err, kerr.OffsetOutOfRange):
		// Opening again finds out what is missing, and whether to go on.
		w.log.Warn("a partition no longer has the offset to read", "error", err)
		kafka.Sleep(w.opening, tickInterval)
	case errors.Is(err, errOutrun):
		w.log.Warn("restoring the task anew", "error", err)
	default:
		w.failed = true
		w.fail(fmt.Errorf("task %v: %w", w.id, err))
	}
	w.ended.Store(true)
	w.changed.Raise()
}

// work runs the task from its restore to its last stored epoch. One that has imported a
// savepoint ends there, and the tenure opens it again.
func (w *worker) work(s *survey) error {
	err := w.openTask(w.opening, s)
	if err != nil {
		return err
	}
	if w.importing {
		w.log.Info("importing the savepoint")
		if err = w.verifyOrigin(); err == nil {
			err = w.task.Import(w.origin, w.DropUnclaimed)
		}
	} else {
		w.open.Store(true)
		w.changed.Raise()
		err = w.process(s)
	}
	w.open.Store(false)
	w.busy.Store(false)
	w.answerBarrier()
	w.awaitStored()
	if closeErr := w.task.Close(); closeErr != nil {
		w.fail(closeErr)
	}
	return err
}

// process feeds the task until it stops.
func (w *worker) process(s *survey) error {
	for i, in := range w.inputs {
		w.inlets = append(w.inlets, w.openInlet(i, s.ends[w.partition(in.Topic)]))
		defer w.inlets[i].close()
	}
	buf := make([]processor.Meta, host.BatchSize)
	timer := time.NewTimer(0)
	defer timer.Stop()
	nextTick := processor.MinTime
	w.busy.Store(true)
	err := w.task.Resume()
	for err == nil && w.ctx.Err() == nil {
		if w.stopping.Load() {
			return w.task.Barrier()
		}
		if w.barrier.Load() != nil {
			err = w.task.Barrier()
			w.answerBarrier()
			continue
		}
		if order := w.order.Load(); order != nil {
			if err = w.task.Follow(*order); err != nil {
				break
			}
		}
		w.look()
		at := now()
		due := min(nextTick, w.task.NextWake())
		if at >= due {
			nextTick = at.Add(tickInterval)
			if err = w.tick(); err != nil {
				break
			}
		}
		if i := w.task.Choose(func(i int) bool { return w.inlets[i].status.Ready && !w.inlets[i].paused }); i >= 0 {
			w.busy.Store(true)
			err = w.inlets[i].read(buf)
		} else if at < due {
			w.busy.Store(w.task.Dirty())
			timer.Reset(time.Duration(due-at) * time.Millisecond)
			select {
			case <-w.wake:
			case <-timer.C:
			case <-w.ctx.Done():
			}
		}
	}
	return err
}

func (w *worker) look() {
	behind := false
	for _, in := range w.inlets {
		in.look()
		behind = behind || in.status.Behind && !in.paused
	}
	w.behind.Store(behind)
}

func (w *worker) tick() error {
	w.report()
	if w.task.NextWake() <= now() {
		w.busy.Store(true)
	}
	defer w.look() // An outbox may go back.
	return w.task.Tick()
}

// submit hands a sealed epoch to the committer.
func (w *worker) submit(e *flow.Epoch) error {
	w.written += int64(e.Changes.Len())
	p := progress{Written: w.written, App: w.App, Stage: w.stage.Name, Changelog: w.changelog, Positions: e.Positions, TopicIDs: w.topicIDs, Task: e.Progress}
	s := &sealed{Epoch: e, worker: w, progress: p.encode()}
	if e.Snapshot != nil {
		for i, source := range e.Snapshot.Sources {
			e.Snapshot.Sources[i].TopicID = w.topicIDs[source.Topic].Text()
		}
		s.snapshot = (&snapshot{*e.Snapshot, w.written}).encode()
	}
	// Only a commit can take back a note that an input holds others, and only an
	// input that still has records to read is sure to commit again.
	w.look()
	s.holds = slices.Repeat([]processor.Time{align.Free}, len(w.inputs))
	for i, in := range w.inlets {
		s.holds[i], _ = in.stand()
	}
	w.unstored.Add(1)
	if err := w.committer.submit(w.ctx, s); err != nil {
		return err
	}
	if w.answerBarrier(); w.stopping.Load() {
		return errStopped
	}
	return nil
}

func (w *worker) answerBarrier() {
	if b := w.barrier.Swap(nil); b != nil {
		b.arrive()
	}
}

// awaitStored returns once the task's epochs are committed and stored, or dropped.
// Only then may another owner have it.
func (w *worker) awaitStored() {
	w.committer.urgent.Raise()
	for w.unstored.Load() > 0 && w.ctx.Err() == nil {
		select {
		case <-w.wake:
		case <-w.ctx.Done():
		}
	}
}
