package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/state"
	"github.com/weir/weir/processor"
)

// survey is what tasks that open together must know of the cluster.
type survey struct {
	done         chan struct{}
	committed    map[kafka.Partition]kafka.GroupOffset
	starts, ends kafka.Offsets
	ids          map[string]kafka.TopicID
}

// surveyStep is one request of a survey.
type surveyStep int

const (
	surveyFence surveyStep = iota
	surveyOffsets
	surveyStarts
	surveyEnds
	surveyIDs
)

// An evicted owner's offsets may have been accepted before its eviction, so that it can
// still commit. Its records came before those offsets and lie below the high watermark,
// so a restore waits for the outcome. The group's offsets are taken once they are stable,
// so that they are of the same commit as the progress record that they are held against.
var surveySteps = []surveyStep{surveyFence, surveyOffsets, surveyStarts, surveyEnds, surveyIDs}

// take closes done once no earlier owner of the tasks can commit any more.
func (s *survey) take(t *tenure, workers []*worker) {
	var inputs []kafka.Partition
	var topics []string
	for _, w := range workers {
		topics = append(topics, w.stage.Changelog)
		for _, in := range w.inputs {
			inputs, topics = append(inputs, w.partition(in.Topic)), append(topics, in.Topic)
		}
	}
	slices.Sort(topics)
	topics = slices.Compact(topics)
	// The committer is ready once this member's own last transaction is settled.
	for _, ready := range append([]chan struct{}{t.committer.ready}, t.awaited...) {
		select {
		case <-ready:
		case <-t.ctx.Done():
			return
		}
	}
	t.surveys.Add(1)
	defer t.surveys.Add(-1)
	err := kafka.Retry(t.ctx, t.Logger, "open the tasks", func() (err error) {
		for _, step := range surveySteps {
			switch step {
			case surveyFence:
				err = t.fenceDeparted(t.ctx)
			case surveyOffsets:
				s.committed, err = t.admin.GroupOffsets(t.ctx, t.App, inputs)
			case surveyStarts:
				s.starts, err = t.admin.Starts(t.ctx, topics...)
			case surveyEnds:
				s.ends, err = t.admin.Ends(t.ctx, topics...)
			case surveyIDs:
				s.ids, err = t.admin.TopicIDs(t.ctx, topics...)
			}
			if err != nil {
				return err
			}
		}
		return s.check(workers)
	})
	if err != nil {
		t.abandon(err)
		return
	}
	close(s.done)
}

// check fails if a broker's answer lacked a partition that was just added.
func (s *survey) check(workers []*worker) error {
	for _, w := range workers {
		for _, in := range append([]flow.Input{{Topic: w.stage.Changelog}}, w.inputs...) {
			_, hasStart := s.starts[w.partition(in.Topic)]
			if _, hasEnd := s.ends[w.partition(in.Topic)]; !hasStart || !hasEnd {
				return fmt.Errorf("topic %q has no partition %d", in.Topic, w.id.Partition)
			}
		}
	}
	return nil
}

func (s *survey) span(p kafka.Partition) span { return span{s.starts[p], s.ends[p]} }

// openTask restores the task and opens its operators.
func (w *worker) openTask(ctx context.Context, s *survey) error {
	select {
	case <-s.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	changelog, _ := w.admin.Known(w.stage.Changelog)
	last, err := w.restore(ctx, s.span(w.partition(changelog.Name)))
	if err != nil {
		return err
	}
	// A task that the app had at its start takes its share of the savepoint first.
	recorded := w.recorded()
	importing := flow.Importing(last.Task) || last.Task == nil && recorded.Origin != "" && w.id.Partition < recorded.Tasks[changelog.Name]
	if w.importing = importing; importing && w.origin == nil {
		return errors.New("the app is starting from a savepoint, which this instance cannot read; give it --from-savepoint too")
	}
	offsets := make([]int64, len(w.inputs))
	w.topicIDs = make(map[string]kafka.TopicID)
	for i, in := range w.inputs {
		p := w.partition(in.Topic)
		w.topicIDs[in.Topic] = s.ids[in.Topic]
		facts := positionFacts{
			Partition: p, log: s.span(p), id: s.ids[in.Topic], saved: last.offset(in.Topic), savedID: last.TopicIDs[in.Topic],
			acceptMoved: w.AcceptMoved, acceptLost: w.AcceptLost,
		}
		if committed, ok := s.committed[p]; ok {
			facts.committed = &committed
		}
		if facts.saved == nil && importing {
			if source, ok := w.origin.Manifest.Source(in.Topic, w.id.Partition); ok {
				facts.saved, facts.imported = &source.Offset, &source.TopicID
			}
		}
		choice, err := facts.choose()
		if err != nil {
			return w.unlessEvicted(ctx, err)
		}
		if offsets[i] = choice.offset; choice.note != "" {
			w.log.Warn(choice.note, "topic", in.Topic, "offset", choice.offset)
		}
		if choice.lost > 0 {
			w.Metrics.Lost.WithLabelValues(in.Topic).Add(float64(choice.lost))
		}
	}
	saved := last.Task
	if importing {
		saved = nil
	}
	w.task, err = w.stage.Open(w.id.Partition, offsets, saved, flow.Env{
		OnError: w.OnError,
		Ctx:     w.ctx, Logger: w.log, Metrics: w.Metrics, Store: state.NewStore(w.local, changelog.RecordBytes()),
		Stopping:   w.opening,
		CodecWaits: &w.Monitor.codecWaits,
		Now:        now,
		Topic:      func(name string) (flow.TopicLimits, error) { return w.output(w.ctx, name) },
		Global:     w.globals.table,
		Limits:     w.limits,
		BarrierDue: func() bool { return w.barrier.Load() != nil || w.stopping.Load() || w.ctx.Err() != nil },
		Submit:     w.submit,
		Outside:    &flow.Outside{Leaving: w.stopping.Load, Stopping: w.opening, AcceptLost: w.AcceptLost},
	})
	return err
}

// unlessEvicted returns a reason not to open the task, but ends the tenure first if
// the member has left the group. Its restore may then have read the next owner's
// commits, which the survey knows nothing of, and the instance must rejoin, not stop.
func (w *worker) unlessEvicted(ctx context.Context, refusal error) error {
	if present, err := w.members(ctx); err == nil && !slices.Contains(present, w.tenure.id) {
		w.abandon(errEvicted)
	}
	return refusal
}

// restore brings the task's local copy up to date, and returns its last progress.
func (w *worker) restore(ctx context.Context, log span) (last progress, err error) {
	r, err := w.newRestorer(w.id, w.stage, "task")
	if err == nil {
		err = r.restore(ctx, log)
	}
	if r.last != nil {
		last = *r.last
	} else {
		_, _ = rand.Read(last.Changelog[:]) // Documented never to fail.
	}
	w.local, w.changelog, w.written = r.local, last.Changelog, last.Written
	return last, err
}

// limits gives the task its share of the instance's memory.
func (w *worker) limits() (epoch, cache int) {
	return w.budget.epochShare(w.size.Load()), w.budget.cache / int(max(1, w.stateful.Load()))
}

func now() processor.Time { return processor.At(time.Now()) }
