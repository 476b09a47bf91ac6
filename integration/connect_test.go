package integration

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weir/weir/codec"
	"github.com/weir/weir/processor"
	"github.com/weir/weir/stores"
	"github.com/weir/weir/topology"
)

type stringPair = processor.Either[string, string]

// connecting runs an operator on two topics, by their records' keys.
func connecting(out, left, right string, open processor.KeyedFunc[string, stringPair, string]) *topology.Topology {
	t := topology.New("connect")
	both := topology.Connect(
		topology.KeyByRecordKey(topology.Source(t, left, codec.String()), "left"),
		topology.KeyByRecordKey(topology.Source(t, right, codec.String()), "right"))
	topology.Process(both, "both", open).To(out, codec.String())
	return t
}

func TestConnectShufflesOnlyTheSideWithAnotherPartitionCount(t *testing.T) {
	t.Parallel()
	for partitions, wantShuffle := range map[int]bool{5: false, 3: true} {
		t.Run(fmt.Sprint("5 and ", partitions), func(t *testing.T) {
			c := newCluster(t)
			left, right, out := c.topic("l", 5), c.topic("r", int32(partitions)), c.topic("out", 1)
			keys := numbered("key", 50)
			c.produce(append(keyed(left, 5, keys...), keyed(right, partitions, keys...)...)...)
			c.run(connecting(out, left, right, func(op *processor.Keyed[string, stringPair, string]) error {
				seen := stores.NewValue[bool](op, "seen")
				op.OnRecord(func(key string, _ stringPair) error {
					if _, met := seen.Update(key); met {
						op.Emit(key)
					}
					return nil
				})
				return nil
			}))

			c.wantValues(out, keys)
			topics := c.ownTopics()
			if slices.Contains(topics, c.name("left-shuffle")) || slices.Contains(topics, c.name("right-shuffle")) != wantShuffle {
				t.Errorf("the app has the topics %v", topics)
			}
		})
	}
}

// zip reads its inputs in turn, the left one first, and says which each record came from.
func zip(op *processor.Keyed[string, stringPair, string]) error {
	turn := stores.NewTaskList[processor.Inputs](op, "turn")
	op.Read(processor.LeftInput)
	for next := range turn.All() {
		op.Read(next)
	}
	op.OnRecord(func(_ string, e stringPair) error {
		side, next := "left", processor.RightInput
		if e.IsRight {
			side, next = "right", processor.LeftInput
		}
		op.Emit(side)
		turn.Set([]processor.Inputs{next})
		op.Read(next)
		return nil
	})
	return nil
}

func TestAnOperatorChoosesItsInputAlsoAfterARestart(t *testing.T) {
	t.Parallel()
	for name, partitions := range map[string]int32{"in place": 1, "through a shuffle": 2} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			left, right, out := c.topic("l", 1), c.topic("r", partitions), c.topic("out", 1)
			lefts, rights := slices.Repeat([]string{"key"}, 1500), slices.Repeat([]string{"key"}, 700)
			c.produce(append(keyed(left, 1, lefts...), keyed(right, int(partitions), rights...)...)...)
			top := connecting(out, left, right, zip)

			first := c.run(top)
			c.awaitRecords(out, 2*len(rights)+1)
			first.stop()
			c.produce(keyed(right, int(partitions), lefts[len(rights):]...)...)
			c.run(top)

			want := slices.Repeat([]string{"left", "right"}, len(lefts))
			if got := each(c.awaitRecords(out, len(want)), valueOf); !slices.Equal(got, want) {
				t.Errorf("the inputs did not take turns: %.3000s", fmt.Sprint(got))
			}
		})
	}
}
