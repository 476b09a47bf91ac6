package engine

import (
	"errors"
	"strings"
	"testing"

	"github.com/weir/weir/exactlyonce"
	"github.com/weir/weir/internal/kafka"
)

func TestNoInputIsSkippedOrRepeatedInSilence(t *testing.T) {
	at := func(offset int64) *int64 { return &offset }
	ours := func(offset int64) *kafka.GroupOffset { return new(groupOffset(offset, 7)) }
	tools := func(offset int64) *kafka.GroupOffset { return &kafka.GroupOffset{Offset: offset} }
	moved, lost := exactlyonce.ErrOffsetsMoved, exactlyonce.ErrInputLost
	// The log has the offsets from 10 up to 100.
	tests := map[string]struct {
		saved     *int64
		committed *kafka.GroupOffset
		refusal   error // Unless its flag is given.
		says      string
		offset    int64
		lost      int64
	}{
		"a new app":                         {offset: 10},
		"a new app with a start":            {committed: tools(40), offset: 40},
		"a restart":                         {saved: at(50), committed: ours(50), offset: 50},
		"at the log's start":                {saved: at(10), committed: ours(10), offset: 10},
		"at the log's end":                  {saved: at(100), committed: ours(100), offset: 100},
		"expired group offsets":             {saved: at(50), offset: 50},
		"a crash before the offsets' write": {saved: at(50), committed: ours(45), offset: 50},
		"offsets moved back into place":     {saved: at(50), committed: tools(50), offset: 50},

		"offsets moved back":           {saved: at(50), committed: tools(20), refusal: moved, says: "has offset 20, and the state is as of offset 50", offset: 20},
		"offsets moved on":             {saved: at(50), committed: tools(70), refusal: moved, offset: 70},
		"moved with the old metadata":  {saved: at(50), committed: &kafka.GroupOffset{Offset: 20, Metadata: ours(50).Metadata}, refusal: moved, offset: 20},
		"a changelog that lost a tail": {saved: at(50), committed: ours(60), refusal: moved, offset: 60},
		"a deleted changelog":          {committed: ours(50), refusal: moved, says: "changelog was deleted", offset: 50},

		"input deleted unread":    {saved: at(9), committed: ours(9), refusal: lost, says: "retention", offset: 10, lost: 1},
		"a start that is deleted": {committed: tools(3), refusal: lost, offset: 10, lost: 7},
		"a topic created anew":    {saved: at(101), refusal: lost, says: "created anew", offset: 10},
	}
	flags := map[error]string{moved: "--accept-moved-offsets", lost: "--accept-lost-input"}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			for _, accepted := range []error{nil, moved, lost} {
				facts := positionFacts{
					Partition: kafka.Partition{Topic: "in", Number: 3}, log: span{10, 100}, saved: test.saved, committed: test.committed,
					id: kafka.TopicID{1}, savedID: kafka.TopicID{1},
					acceptMoved: errors.Is(accepted, moved), acceptLost: errors.Is(accepted, lost),
				}
				got, err := facts.choose()
				if test.refusal == nil || errors.Is(accepted, test.refusal) {
					if err != nil || got.offset != test.offset || got.lost != test.lost || (got.note == "") != (test.refusal == nil) {
						t.Errorf("with %q: got %+v, %v; want offset %d with %d lost", flags[accepted], got, err, test.offset, test.lost)
					}
					continue
				}
				for _, part := range []string{`topic "in", partition 3`, flags[test.refusal], test.says} {
					if !errors.Is(err, test.refusal) || !strings.Contains(err.Error(), part) {
						t.Errorf("with %q: got error %v, want %q with %q", flags[accepted], err, test.refusal, part)
					}
				}
			}
		})
	}
}

func TestBrokersWithoutTopicIDsGetAWarningWhereATopicMayBeNew(t *testing.T) {
	facts := positionFacts{log: span{10, 100}, saved: new(int64(50))}
	if got, err := facts.choose(); err != nil || got.offset != 50 || !strings.Contains(got.note, "no topic ids") {
		t.Errorf("without the group's offset: got %+v, %v", got, err)
	}
	facts.committed = new(groupOffset(50, 7))
	if got, err := facts.choose(); err != nil || got != (positionChoice{offset: 50}) {
		t.Errorf("with it: got %+v, %v", got, err)
	}
}

func TestASavepointGetsAWarningOnlyWhereItsTopicIsKnownToBeAnother(t *testing.T) {
	var none kafka.TopicID
	for _, test := range []struct {
		then, now kafka.TopicID
		warns     bool
	}{
		{kafka.TopicID{1}, kafka.TopicID{2}, true},
		{kafka.TopicID{1}, kafka.TopicID{1}, false},
		{none, kafka.TopicID{1}, false},
		{kafka.TopicID{1}, none, false},
		{none, none, false},
	} {
		facts := positionFacts{log: span{10, 100}, saved: new(int64(50)), imported: new(test.then.Text()), id: test.now}
		if got, err := facts.choose(); err != nil || got.offset != 50 || (got.note != "") != test.warns {
			t.Errorf("%+v: got %+v, %v", test, got, err)
		}
	}
}
