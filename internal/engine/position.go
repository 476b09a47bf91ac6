package engine

import (
	"fmt"

	"github.com/weir/weir/exactlyonce"
	"github.com/weir/weir/internal/kafka"
)

// span is a partition's first offset and its high watermark.
type span struct{ start, end int64 }

// positionFacts is what decides where a task reads an input from.
type positionFacts struct {
	kafka.Partition
	log       span
	id        kafka.TopicID
	saved     *int64             // From the progress record, which is the truth.
	savedID   kafka.TopicID      // Of the topic that saved is an offset in.
	imported  *string            // In place of savedID, if saved is a savepoint's.
	committed *kafka.GroupOffset // The group's, which may have expired.

	acceptMoved, acceptLost bool
}

type positionChoice struct {
	offset int64
	lost   int64  // Offsets that are skipped.
	note   string // What the user must hear.
}

func (f positionFacts) choose() (positionChoice, error) {
	c, err := f.reconcile()
	switch {
	case err != nil:
		return c, err
	case f.createdAnew() && f.acceptLost:
		return positionChoice{offset: f.log.start, note: "the topic was created anew; going on from its start"}, nil
	case f.createdAnew():
		return c, fmt.Errorf("%w: topic %q, partition %d was read up to offset %d, and the topic has since been deleted and created anew; run with --accept-lost-input to go on from the new one's start",
			exactlyonce.ErrInputLost, f.Topic, f.Number, c.offset)
	case f.log.start <= c.offset && c.offset <= f.log.end:
		return c, nil
	case !f.acceptLost:
		cause := "retention has deleted records that were never read"
		if c.offset > f.log.end {
			cause = "the topic was truncated or created anew"
		}
		return c, fmt.Errorf("%w: the next offset of topic %q, partition %d is %d, but the log starts at offset %d and ends at %d, so %s; run with --accept-lost-input to go on from its start",
			exactlyonce.ErrInputLost, f.Topic, f.Number, c.offset, f.log.start, f.log.end, cause)
	}
	return positionChoice{offset: f.log.start, lost: max(0, f.log.start-c.offset), note: fmt.Sprintf("input is lost from offset %d; going on from the log's start", c.offset)}, nil
}

// createdAnew reports whether the saved offset is one of a deleted topic, in whose
// successor it would skip records. Kafka drops a deleted topic's group offsets, so
// a new id that comes with an offset is a copy of the topic in another cluster.
func (f positionFacts) createdAnew() bool {
	var none kafka.TopicID
	return f.committed == nil && f.id != f.savedID && f.id != none && f.savedID != none
}

func (f positionFacts) reconcile() (positionChoice, error) {
	if f.committed == nil {
		if f.saved == nil {
			return positionChoice{offset: f.log.start}, nil
		}
		c := positionChoice{offset: *f.saved}
		switch id := f.id.Text(); {
		case f.imported == nil && id == "":
			c.note = "the group's offset is gone, and these brokers give no topic ids; if the topic was created anew, its records before this offset are skipped"
		case f.imported != nil && *f.imported != "" && id != "" && *f.imported != id: // No refusal, as it may be a copy in another cluster.
			c.note = "the savepoint's offset is one in another topic of this name; unless this is a copy with the same offsets, records are skipped or repeated"
		}
		return c, nil
	}
	group := f.committed.Offset
	_, ours := readNote(*f.committed)
	switch {
	case f.saved == nil && !ours: // Set by --start, or by whoever had the group before.
		return positionChoice{offset: group}, nil
	case f.saved != nil && (group == *f.saved || ours && group < *f.saved): // At least once, offsets are written last.
		return positionChoice{offset: *f.saved}, nil
	case f.acceptMoved:
		return positionChoice{offset: group, note: "taking the group's offset, which differs from the app's own"}, nil
	case f.saved == nil:
		return positionChoice{}, fmt.Errorf("%w: the app has read topic %q, partition %d up to offset %d, but its changelog has no record of that; the changelog was deleted, or the first source or shuffle of the stage has a new name. Undo that, or run with --accept-moved-offsets to go on from there without the old state",
			exactlyonce.ErrOffsetsMoved, f.Topic, f.Number, group)
	}
	return positionChoice{}, fmt.Errorf("%w: for topic %q, partition %d the group has offset %d, and the state is as of offset %d; move the offset back, or run with --accept-moved-offsets to read from the group's",
		exactlyonce.ErrOffsetsMoved, f.Topic, f.Number, group, *f.saved)
}
