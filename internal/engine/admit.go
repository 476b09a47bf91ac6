package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/weir/weir/exactlyonce"
	"github.com/weir/weir/internal/control"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/savepoint"
)

const savepointRoute = "take a savepoint with the version that ran before (`savepoint --stop --to DIR`), and start this one from it under a new --app-id (`run --from-savepoint DIR`)"

// prepare finds every mistake that needs no membership, before joining disturbs the
// group or a topic is made for a topology that will be refused.
func (in *instance) prepare(ctx context.Context) error {
	if err := in.openControl(ctx); err != nil {
		return err
	}
	plan, err := in.resolvePatiently(ctx)
	if err != nil {
		return err
	}
	in.layout.Store(&plan.Layout)
	if err := in.openOrigin(ctx); err != nil {
		return err
	}
	if recorded := in.recorded(); recorded != nil {
		if err := in.admit(recorded, plan); err != nil {
			return err
		}
		if err := kafka.Retry(ctx, in.Logger, "list the changelogs", func() error { return in.findChangelogs(ctx, recorded) }); err != nil {
			return err
		}
	}
	if err := in.provision(ctx, plan); err != nil {
		return err
	}
	if in.recorded() == nil {
		if err := in.record(ctx, plan); err != nil {
			return err
		}
	}
	return kafka.Retry(ctx, in.Logger, "set the start offsets", func() error { return in.seedStart(ctx, plan) })
}

// findChangelogs refuses an app whose changelog was deleted. Once the group's offsets have
// expired, its tasks would pass for new ones, and do all their work again.
func (in *instance) findChangelogs(ctx context.Context, recorded *control.Topology) error {
	gone, err := in.deletedChangelogs(ctx, recorded)
	if err != nil {
		return kafka.Needing(kafka.Read, err)
	}
	if len(gone) > 0 {
		return in.missing(fmt.Errorf("%w: app %q has run before, and its changelog topics %q have been deleted; go back to a savepoint under a new --app-id, or give up all state: `reset` starts afresh, and a new --app-id with --start group:%[2]s goes on from this one's offsets",
			exactlyonce.ErrOffsetsMoved, in.App, gone))
	}
	in.misses.Store(0)
	return nil
}

// deletedChangelogs returns those that are missing, or else one that is new and empty.
func (in *instance) deletedChangelogs(ctx context.Context, recorded *control.Topology) ([]string, error) {
	names := slices.Sorted(maps.Keys(recorded.Tasks))
	found, err := in.admin.Partitions(ctx, names...)
	if gone := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return found[name] > 0 }); err != nil || len(gone) > 0 {
		return gone, err
	}
	ids, err := in.ownTopicIDs(ctx, names)
	if anchor := flow.ControlTopic(in.App); err != nil || ids[anchor] != recorded.IDs[anchor] {
		return nil, err // In a copy on another cluster, all ids differ.
	}
	for _, name := range names {
		if ids[name] == recorded.IDs[name] {
			continue
		}
		if empty, err := in.admin.Empty(ctx, name); err != nil || empty {
			return []string{name}, err
		}
	}
	return nil, nil
}

// ownTopicIDs returns the ids of the changelogs and of the control topic.
func (in *instance) ownTopicIDs(ctx context.Context, changelogs []string) (map[string]string, error) {
	found, err := in.admin.TopicIDs(ctx, append(slices.Clone(changelogs), flow.ControlTopic(in.App))...)
	ids := make(map[string]string)
	for name, id := range found {
		ids[name] = id.Text()
	}
	return ids, err
}

// record makes the plan the app's, unless another instance was first with another.
func (in *instance) record(ctx context.Context, plan *flow.Plan) error {
	topology := &control.Topology{Fingerprint: plan.Fingerprint(), Topics: plan.InternalTopics(), Tasks: plan.Tasks(), Pinned: plan.Pinned()}
	if in.origin != nil {
		topology.Origin = in.origin.Manifest.ID
	}
	for in.control == nil { // A broker may not have heard of the new topic yet.
		if err := in.openControl(ctx); err != nil {
			return err
		}
	}
	state, err := kafka.Ask(ctx, in.Logger, "record the topology", func() (state control.State, err error) {
		if topology.IDs, err = in.ownTopicIDs(ctx, slices.Collect(maps.Keys(topology.Tasks))); err != nil {
			return state, err
		}
		return in.control.Write(ctx, control.Message{Topology: topology})
	})
	if err != nil {
		return err
	}
	return in.admit(state.Topology, plan)
}

// admit refuses a topology or a savepoint that is not the app's.
func (in *instance) admit(recorded *control.Topology, plan *flow.Plan) error {
	if difference := differences(recorded.Fingerprint, plan.Fingerprint()); difference != "" {
		advice := "To keep the state, " + savepointRoute
		if in.origin != nil && in.origin.Manifest.ID != recorded.Origin {
			advice = "To start from the savepoint, give a new --app-id"
		}
		if names := plan.Reshaped(recorded.Fingerprint); names != nil {
			advice = fmt.Sprintf("The state of %q cannot be kept: rename them (in SQL, their table), and add --drop-unclaimed-state. %s", names, strings.Replace(advice, "the state", "other state", 1))
		}
		return fmt.Errorf("%w of app %q:\n%s%s. To drop all state, run `reset`", exactlyonce.ErrIncompatible, in.App, difference, advice)
	}
	if in.origin == nil || in.origin.Manifest.ID == recorded.Origin {
		return nil
	}
	if state, _, _ := in.control.State(); state.Stopped.ID == in.origin.Manifest.ID {
		in.Logger.Warn("the app stopped at this savepoint, and goes on from its own state; to go back to the savepoint, give a new --app-id")
		in.origin = nil
		return nil
	}
	return fmt.Errorf("app %q has state that does not stem from the savepoint in %s; start from it under a new --app-id, or run `reset` first", in.App, in.Savepoint)
}

func differences(was, is []string) string {
	var b strings.Builder
	for _, side := range []struct {
		label        string
		facts, other []string
	}{{"was", was, is}, {"now", is, was}} {
		for _, fact := range side.facts {
			if !slices.Contains(side.other, fact) {
				fmt.Fprintf(&b, "  %s: %s\n", side.label, fact)
			}
		}
	}
	return b.String()
}

// openOrigin opens the savepoint to start from, if there is one.
func (in *instance) openOrigin(ctx context.Context) error {
	if in.Savepoint == "" {
		return nil
	}
	origin, err := savepoint.Open(ctx, in.Savepoint)
	recorded := in.recorded()
	switch {
	case err != nil && recorded != nil && recorded.Origin != "":
		in.Logger.Warn("going on without the savepoint, from which the app has started before", "error", err)
		return nil
	case err != nil:
		return err
	}
	in.verifyOrigin = sync.OnceValue(func() error { return origin.Verify(ctx) })
	if recorded == nil {
		err = errors.Join(in.checkClaims(&origin.Manifest), in.verifyOrigin())
	}
	in.origin = origin
	return err
}

func (in *instance) checkClaims(m *savepoint.Manifest) error {
	var unclaimed []string
	for _, operator := range m.Operators {
		switch shape, exists := in.Graph.Shape(operator.Name); {
		case !slices.ContainsFunc(operator.States, func(s savepoint.State) bool { return len(s.Parts) > 0 }):
		case !exists:
			unclaimed = append(unclaimed, operator.Name)
		case shape != operator.Shape:
			return fmt.Errorf("the savepoint's state of operator %q is that of %q, and the topology has %q; undo that, or rename the operator and run with --drop-unclaimed-state", operator.Name, operator.Shape, shape)
		}
	}
	if len(unclaimed) == 0 {
		return nil
	}
	if in.DropUnclaimed {
		in.Logger.Warn("dropping the savepoint's state of operators that the topology does not have", "operators", unclaimed)
		return nil
	}
	return fmt.Errorf("the savepoint has state of the operators %q, which the topology does not have; restore their names, or run with --drop-unclaimed-state", unclaimed)
}

// pin refuses a change in the partition counts on which state relies. A paused app
// goes by the old counts, so that a savepoint can still be taken.
func (a *app) pin(counts map[string]int32) error {
	recorded := a.recorded()
	if recorded == nil {
		return nil
	}
	for _, topic := range slices.Sorted(maps.Keys(recorded.Pinned)) {
		if was := recorded.Pinned[topic]; a.Paused {
			counts[topic] = min(counts[topic], was)
		} else if counts[topic] > was {
			return kafka.Permanent(fmt.Errorf("topic %q now has %d partitions, and the app's state is placed by its keys over %d; start the app with `run --paused`, take a savepoint (`savepoint --stop --to DIR`), change KeyByRecordKey to KeyBy, and start that from it under a new --app-id (`run --from-savepoint DIR`)",
				topic, counts[topic], was))
		}
	}
	return nil
}
