// Package host is the socket between a task and one of its operators. Package
// processor wraps it for operators, and package flow drives it.
package host

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"strings"

	"github.com/weir/weir/internal/state"
)

// BatchSize is the number of records that move through a task together. A
// batch of ordinary records then fits a core's cache.
const BatchSize = 512

// Task is what the operators of one task share.
type Task struct {
	Ctx       context.Context
	Partition int32
	Store     *state.Store
	Now       int64 // The wall clock in milliseconds, read once a batch.
	Tolerant  bool  // A failure in user code need not stop it.
	Bounded   bool  // Its input ends.
	Running   bool  // All operators are open.
	Err       error // The first failure. Nothing moves or commits after it.
	// Yield may end the epoch. It is set only while that is safe.
	Yield func()
}

// Node is one operator of one task.
type Node struct {
	*Task
	Name      string
	Logger    *slog.Logger
	Timed     bool // Watermarks reach it.
	Watermark int64
	WakeAt    int64   // When OnClock is due.
	At        int     // The record of the current batch that is being handled, or -1.
	Hold      int64   // Its output's watermark goes no further.
	Choosy    bool    // It chooses between two inputs,
	Shut      [2]bool // and these must wait.
	Looped    bool    // It is inside a bounded run's loop, and acts as it would live.
	Ended     bool    // Its input and its time are over,
	Dropped   int     // and this many timers have been set since.
	Late      func(records int)
	Blamed    any // The *processor.Meta that an error names, if not that of At.
	Attempt   func(meta, value any, fn func() error) error
	Fail      func(error)

	OnWatermark, OnClock, OnBarrier, OnEnd, OnClose []func() error
	// Awaited each return the next watermark at which the operator has work.
	Awaited []func() (int64, bool)
	// Flush empties the operator's outputs. It runs after each call.
	Flush []func()

	ports map[string]any
}

// Port carries an operator's batches of type B to the operators after it.
type Port[B any] struct {
	receivers []func(B)
}

// Send runs the receivers on the batch.
func (p *Port[B]) Send(batch B) {
	for _, receive := range p.receivers {
		receive(batch)
	}
}

// Heard reports whether the port has a receiver.
func (p *Port[B]) Heard() bool { return len(p.receivers) > 0 }

// SidePort returns the name of a side output's port.
func SidePort(name string) string { return "side " + name }

// NewPort adds an output to n. The main one has the empty name.
func NewPort[B any](n *Node, name string) *Port[B] {
	if p, ok := n.ports[name].(*Port[B]); ok {
		return p
	}
	if n.ports == nil {
		n.ports = make(map[string]any)
	}
	p := &Port[B]{}
	n.ports[name] = p
	return p
}

// Listen adds a receiver to the named output of n.
func Listen[B any](n *Node, name string, receive func(B)) error {
	p, ok := n.ports[name].(*Port[B])
	if !ok {
		return n.noPort(name, reflect.TypeFor[B]())
	}
	p.receivers = append(p.receivers, receive)
	return nil
}

func (n *Node) noPort(name string, batch reflect.Type) error {
	values, _ := batch.FieldByName("Values")
	return fmt.Errorf("operator %q has no side output %q that carries %v; check the name and the type, which for Late is that of the operator's input",
		n.Name, strings.TrimPrefix(name, SidePort("")), values.Type.Elem())
}

// HasPort reports whether n has an output of that name.
func (n *Node) HasPort(name string) bool { return n.ports[name] != nil }

// BindAny is set by package processor, for [Bind].
var BindAny func(open any, node *Node) (input any, err error)

// Bind opens a processor.Func or KeyedFunc on a task, and returns its handler of batches.
func Bind[Input any](open any, node *Node) (Input, error) {
	input, err := BindAny(open, node)
	handle, _ := input.(Input)
	return handle, err
}
