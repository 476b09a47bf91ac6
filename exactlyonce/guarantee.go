package exactlyonce

import "errors"

// Guarantee is what a run promises across failures.
type Guarantee string

const (
	// ExactlyOnce commits output, state and positions in one transaction. It is
	// the default.
	ExactlyOnce Guarantee = "exactly-once"
	// AtLeastOnce writes output outside any transaction, and then state and positions.
	// After a failure some output comes twice, and counts twice past a shuffle.
	AtLeastOnce Guarantee = "at-least-once"
)

var (
	// ErrInputLost stops a task whose next input is no longer in Kafka.
	ErrInputLost = errors.New("input was deleted before it was read")
	// ErrIncompatible refuses a topology whose stages, shuffles or keyed operators are
	// not those with which the app has run.
	ErrIncompatible = errors.New("the topology does not fit the state")
	// ErrOffsetsMoved stops a task whose group offsets are not where it left them, and an
	// app whose changelog has been deleted.
	ErrOffsetsMoved = errors.New("the group's offsets do not match the app's state")
)
