package savepoint

import (
	"encoding/json"
	"fmt"
	"iter"
	"regexp"
	"strconv"
	"time"
	"unicode/utf8"
)

// A Manifest says what a savepoint holds.
type Manifest struct {
	ID        string     `json:"id"`
	App       string     `json:"app"`
	Topology  string     `json:"topology"`
	Taken     time.Time  `json:"taken"`
	Sources   []Source   `json:"sources,omitempty"`
	Operators []Operator `json:"operators,omitempty"`
}

// A Source is how far one input partition had been processed.
type Source struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset,string"`
	Watermark int64  `json:"watermark,string"`
	Loaded    bool   `json:"loaded,omitempty"`
	TopicID   string `json:"topicId,omitempty"` // Where the brokers gave one.
}

// An Operator is what the tasks that ran one operator held for it.
type Operator struct {
	Name       string
	Shape      string  // What gives its state its meaning, such as a window size.
	Watermarks []int64 // One for each task that ran it; math.MinInt64 if it had none.
	States     []State
}

// A State is one declared state of an operator. Its types are as wire.Describe
// gives them.
type State struct {
	Name      string `json:"name"`
	Kind      string `json:"kind"`
	KeyType   string `json:"keyType,omitempty"`
	SubType   string `json:"subType,omitempty"`
	ValueType string `json:"valueType,omitempty"`
	Parts     []Part `json:"parts,omitempty"`
}

// A Part is one task's entries of one state. One without entries has no file.
type Part struct {
	Task    int32  `json:"task"`
	File    string `json:"file,omitempty"`
	Entries int64  `json:"entries"`
	Bytes   int64  `json:"bytes"` // Of the file, which is compressed.
	SHA256  string `json:"sha256,omitempty"`
}

// storedOperator exists because the ",string" option does not reach into slices.
type storedOperator struct {
	Name       string   `json:"name"`
	Shape      string   `json:"shape,omitempty"`
	Watermarks []string `json:"watermarks,omitempty"`
	States     []State  `json:"states,omitempty"`
}

// MarshalJSON writes the watermarks as strings.
func (o Operator) MarshalJSON() ([]byte, error) {
	stored := storedOperator{Name: o.Name, Shape: o.Shape, States: o.States}
	for _, watermark := range o.Watermarks {
		stored.Watermarks = append(stored.Watermarks, strconv.FormatInt(watermark, 10))
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (o *Operator) UnmarshalJSON(text []byte) error {
	var stored storedOperator
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	*o = Operator{Name: stored.Name, Shape: stored.Shape, States: stored.States}
	for _, digits := range stored.Watermarks {
		watermark, err := strconv.ParseInt(digits, 10, 64)
		if err != nil {
			return fmt.Errorf("operator %.100q has the watermark %.30q", o.Name, digits)
		}
		o.Watermarks = append(o.Watermarks, watermark)
	}
	return nil
}

// files returns the parts that have a file.
func (m *Manifest) files() iter.Seq[Part] {
	return func(yield func(Part) bool) {
		for _, o := range m.Operators {
			for _, s := range o.States {
				for _, p := range s.Parts {
					if p.File != "" && !yield(p) {
						return
					}
				}
			}
		}
	}
}

func (m *Manifest) validate() error {
	names := []string{m.ID, m.App, m.Topology}
	for _, s := range m.Sources {
		if s.Partition < 0 {
			return fmt.Errorf("topic %.100q has the partition %d", s.Topic, s.Partition)
		}
		names = append(names, s.Topic)
	}
	for _, o := range m.Operators {
		names = append(names, o.Name)
		for _, s := range o.States {
			names = append(names, s.Name, s.Kind)
			for _, p := range s.Parts {
				if err := p.validate(); err != nil {
					return fmt.Errorf("state %.100q of operator %.100q: %w", s.Name, o.Name, err)
				}
			}
		}
	}
	// JSON would change such a name, and its state would then go unclaimed.
	for _, name := range names {
		if !utf8.ValidString(name) {
			return fmt.Errorf("the name %.100q is not UTF-8, as all names must be", name)
		}
	}
	return nil
}

var (
	// No name of this form leaves its folder, on any system.
	partName = regexp.MustCompile(`^part-[0-9a-z-]{1,100}\.bin$`)
	digest   = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

func (p Part) validate() error {
	switch {
	case p.Task < 0:
		return fmt.Errorf("a part belongs to task %d", p.Task)
	case p == Part{Task: p.Task}:
		return nil
	case !partName.MatchString(p.File):
		return fmt.Errorf("%.100q is not the name of a part in the savepoint's own folder", p.File)
	case p.Entries <= 0 || p.Bytes <= 0 || !digest.MatchString(p.SHA256):
		return fmt.Errorf("%s is listed with %d entries, %d bytes and the checksum %.100q", p.File, p.Entries, p.Bytes, p.SHA256)
	}
	return nil
}
