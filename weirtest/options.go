package weirtest

import (
	"math/rand/v2"
	"time"

	"github.com/weir/weir/processor"
)

// Option configures a driver.
type Option func(*config)

type config struct {
	counts      map[string]int32
	parallelism int32
	onError     processor.ErrorAction
	openSinks   bool
	dir         string
	chaos       *rand.Rand
	now         processor.Time
}

// Partitions sets a source topic's partition count. The default is one. It also
// makes the topic exist, for a source that reads a pattern.
func Partitions(topic string, count int) Option {
	return func(c *config) { c.counts[topic] = int32(count) }
}

// Parallelism sets the partition count of shuffles. The default is that of the
// widest source.
func Parallelism(count int) Option { return func(c *config) { c.parallelism = int32(count) } }

// Clock sets the wall clock at the start. The default is the real one's.
func Clock(start time.Time) Option { return func(c *config) { c.now = processor.At(start) } }

// OnDisk keeps state in Badger, in an empty folder. By default it is in memory.
func OnDisk(dir string) Option { return func(c *config) { c.dir = dir } }

// Chaos ends epochs early, empties caches, and crashes tasks before and after their
// commits, at points that follow from the seed. Handlers then see some records more
// than once, but output and state must not show it. A crash also restarts a
// partition's idle timeout.
func Chaos(seed uint64) Option {
	return func(c *config) { c.chaos = rand.New(rand.NewPCG(seed, seed)) }
}

// OnError sets what happens when user code fails. The default is processor.Stop.
func OnError(action processor.ErrorAction) Option { return func(c *config) { c.onError = action } }

// OpenSinks writes to the sinks that were given to Into, for tests of a sink itself.
// By default they are never opened, and each stands for a topic of its name, with values
// in JSON. A sink that has failed is tried again, and one that holds records is flushed,
// as [Driver.Advance] moves the clock.
func OpenSinks() Option {
	return func(c *config) { c.openSinks = true }
}
