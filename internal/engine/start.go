package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weir/weir/exactlyonce"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/savepoint"
)

// seedStart fixes where a new app starts, as its group's first offsets. Tasks
// open at different times and on different instances, and must all agree on what
// "latest" was. A partition that is added later has no such offset, and is read
// from its start.
func (in *instance) seedStart(ctx context.Context, plan *flow.Plan) error {
	if in.Start == (exactlyonce.Start{}) {
		return nil
	}
	var sources []kafka.Partition
	var topics []string
	for _, stage := range plan.Stages {
		for _, input := range stage.Inputs {
			// A table is whole only from its start.
			if input.Shuffle || input.Table || in.origin != nil && slices.ContainsFunc(in.origin.Manifest.Sources, func(s savepoint.Source) bool { return s.Topic == input.Topic }) {
				continue
			}
			topics = append(topics, input.Topic)
			for p := range input.Partitions {
				sources = append(sources, kafka.Partition{Topic: input.Topic, Number: p})
			}
		}
	}
	if len(sources) == 0 {
		return nil
	}
	if isNew, err := in.isNew(ctx, plan, sources); err != nil || !isNew {
		return err
	}
	offsets, err := in.startOffsets(ctx, topics, sources)
	if err != nil {
		return err
	}
	seeds := make(map[kafka.Partition]kafka.GroupOffset)
	for p, offset := range offsets {
		seeds[p] = kafka.GroupOffset{Offset: offset}
	}
	err = in.admin.SetGroupOffsets(ctx, in.App, seeds)
	if errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.RebalanceInProgress) {
		return nil // The group has a member, which was first.
	}
	return err
}

func (in *instance) isNew(ctx context.Context, plan *flow.Plan, sources []kafka.Partition) (bool, error) {
	var changelogs []string
	for _, stage := range plan.Stages {
		changelogs = append(changelogs, stage.Changelog)
	}
	if empty, err := in.admin.Empty(ctx, changelogs...); !empty {
		return false, err
	}
	committed, err := in.admin.GroupOffsets(ctx, in.App, sources)
	return len(committed) == 0, err
}

func (in *instance) startOffsets(ctx context.Context, topics []string, sources []kafka.Partition) (kafka.Offsets, error) {
	switch {
	case in.Start.Latest:
		return in.admin.Ends(ctx, topics...)
	case in.Start.Group == "":
		return in.admin.From(ctx, in.Start.Time, topics...)
	}
	committed, err := in.admin.GroupOffsets(ctx, in.Start.Group, sources)
	offsets, otherwise := make(kafka.Offsets), in.Graph.Defaults.NoOffset
	if err == nil && otherwise == "latest" {
		if offsets, err = in.admin.Ends(ctx, topics...); err != nil {
			return nil, err
		}
	} else if err == nil && len(committed) == 0 && otherwise != "earliest" {
		err = kafka.Permanent(fmt.Errorf("group %q has no offsets for the topics %v; check the name in --start, or in SQL set 'properties.auto.offset.reset'", in.Start.Group, topics))
	}
	for p, o := range committed {
		offsets[p] = o.Offset
	}
	return offsets, err
}
