// Package control is an app's control topic: one partition, whose order settles what
// its instances and its commands must agree on. Everyone reads all of it, and folds it
// into the same [State].
package control

import (
	"encoding/json"
	"fmt"
)

const version = 1

// Message is a record of the control topic, in JSON. It sets one of its pointers.
type Message struct {
	Version   int        `json:"version"`
	Topology  *Topology  `json:"topology,omitempty"`
	Savepoint *Savepoint `json:"savepoint,omitempty"`
}

// Topology is what the app was when it first ran. The first one in the topic holds.
type Topology struct {
	Fingerprint []string          `json:"fingerprint"`
	Topics      []string          `json:"topics"`           // The internal ones.
	Tasks       map[string]int32  `json:"tasks"`            // Of each stage, by its changelog.
	Pinned      map[string]int32  `json:"pinned,omitempty"` // The partition counts on which state relies.
	Origin      string            `json:"origin,omitempty"` // The id of the savepoint that it started from.
	IDs         map[string]string `json:"ids,omitempty"`    // Of the changelogs and the control topic.
}

// Savepoint is a step in taking one.
type Savepoint struct {
	Number int64  `json:"number"`
	ID     string `json:"id"`
	Stop   bool   `json:"stop,omitempty"`
	Step   Step   `json:"step"`
}

// Step is what a message says of a savepoint.
type Step string

// The steps. A command repeats Request for as long as it lives. Of Complete and Abort,
// the first holds.
const (
	Request  Step = "request"
	Complete Step = "complete"
	Abort    Step = "abort"
)

// State is what the topic says so far.
type State struct {
	Topology  *Topology
	Savepoint Savepoint // The latest, and its outcome or else Request.
	Stopped   Savepoint // The latest that has stopped the app, whatever came after it.
	Requests  int       // Counts the signs of life of savepoint commands.
}

// Open reports whether a savepoint is being taken.
func (s State) Open() bool { return s.Savepoint.Step == Request }

// Apply folds a record into the state.
func (s *State) Apply(record []byte) error {
	var m Message
	if err := json.Unmarshal(record, &m); err != nil || m.Version != version {
		return fmt.Errorf("it is not a control message in format %d, the one this build reads; upgrade Weir, or stop what else writes to this topic", version)
	}
	if s.Topology == nil {
		s.Topology = m.Topology
	}
	switch p := m.Savepoint; {
	case p == nil:
	case s.Open() && p.ID == s.Savepoint.ID && p.Step != Request:
		s.Savepoint.Step = p.Step
	case s.Open() && p.ID == s.Savepoint.ID:
		s.Requests++
	case p.Number > s.Savepoint.Number:
		// Compaction may have left only a savepoint's later steps.
		s.Savepoint, s.Requests = *p, s.Requests+1
	}
	if s.Savepoint.Stop && s.Savepoint.Step == Complete {
		s.Stopped = s.Savepoint
	}
	return nil
}
