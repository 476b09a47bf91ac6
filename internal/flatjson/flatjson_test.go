package flatjson

import (
	"encoding/json"
	"math"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
)

// Package codec's tests compare the results with encoding/json's, on a table and by fuzzing.
// These check that ordinary records are taken at all.

type reading struct {
	ID     int64         `json:"id"`
	Room   string        `json:"room"`
	Value  float64       `json:"value,omitempty"`
	On     bool          `json:"on"`
	At     time.Time     `json:"at"`
	Took   time.Duration `json:"took"`
	Small  uint8
	Hidden []int `json:"-"`
}

func planFor[T any]() *Plan { return PlanFor(reflect.TypeFor[T]()) }

func TestOrdinaryRecordsAreTaken(t *testing.T) {
	want := reading{ID: math.MinInt64, Room: "café 1", Value: 21.5, On: true, At: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Small: 255}
	plan := planFor[reading]()
	written, _ := json.Marshal(want)
	if got := plan.Append([]byte{}, &want); string(got) != string(written) {
		t.Errorf("wrote %s, want %s", got, written)
	}
	indented, _ := json.MarshalIndent(want, " ", "\t")
	for _, text := range []string{
		string(written),
		string(indented),
		`{"small":255,"at":"2026-01-02T03:04:05Z","x":{"a":[1,-2.5e3,"\n\u00e9",null,{},[]]},"on":true,"took":null,
		  "value":2.15e1,"ROOM":"caf\u00e9 1","id":-9223372036854775808}`,
	} {
		var got reading
		ok := plan.Decode([]byte(text), &got)
		if again, _ := json.Marshal(got); !ok || string(again) != string(written) {
			t.Errorf("%s: taken %v, as %s", text, ok, again)
		}
	}
}

func TestDeepValuesAreDeclined(t *testing.T) {
	for depth, want := range map[int]bool{maxDepth: true, maxDepth + 1: false, 1_000_000: false} {
		text := `{"x":` + strings.Repeat("[", depth) + "1" + strings.Repeat("]", depth) + "}"
		if got := planFor[reading]().Decode([]byte(text), new(reading)); got != want {
			t.Errorf("at depth %d: taken %v", depth, got)
		}
	}
}

func TestOtherTypesHaveNoPlan(t *testing.T) {
	for name, planned := range map[string]bool{
		"not a struct":      planFor[int]() != nil,
		"own methods":       planFor[time.Time]() != nil,
		"a field's methods": planFor[struct{ A netip.Addr }]() != nil,
		"embedded":          planFor[struct{ time.Duration }]() != nil,
		"a pointer":         planFor[struct{ A *int }]() != nil,
		"json.Number":       planFor[struct{ A json.Number }]() != nil,
		"names alike":       planFor[struct{ Ab, AB int }]() != nil,
		"a wide name":       planFor[struct{ É int }]() != nil,
		"an option": planFor[struct {
			A int `json:",string"`
		}]() != nil,
	} {
		if planned {
			t.Errorf("%s: has a plan", name)
		}
	}
}

func TestAPointerToAnotherTypeIsDeclined(t *testing.T) {
	plan := planFor[reading]()
	if plan.Decode([]byte(`{"id":1}`), new(int64)) || plan.Append(nil, new(int64)) != nil || plan.Append(nil, (*reading)(nil)) != nil {
		t.Error("it was taken")
	}
}
