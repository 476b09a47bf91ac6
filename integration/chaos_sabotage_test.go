//go:build unix

package integration

import (
	"math/rand/v2"
	"testing"

	"github.com/weir/weir/internal/testrun"
)

// Only a wrong output record passes this test. A crash or a stall does not.
func TestChaosCatchesSabotage(t *testing.T) {
	if !*chaosKafka {
		testrun.Long(t)
		needEmbedded(t)
	}
	const attempts = 40 // A fault does harm only if it hits at the right moment.
	seed := pickChaosSeed(t)
	for _, test := range []struct {
		sabotage string
		subject  subject
		fault    faultKind
	}{
		{"fencing", ledgerSubject, freezeInCommit},
		{"store-first", ledgerSubject, killInTransaction},
		{"store-first", flightsSubject, killInTransaction},
	} {
		t.Run(test.sabotage+" in "+test.subject.example, func(t *testing.T) {
			a := startChaosApp(t, startPrivateBroker(t, *chaosKafka).addr, test.subject, test.sabotage)
			check(t, a.traffic.status().violation) // It takes a fault to do harm.
			dice := rand.New(rand.NewPCG(seed, 0))
			for n := 1; n <= attempts; n++ {
				test.fault.inflict(a.aim(dice.Uint64()))
				a.settle()
				if violation := a.traffic.status().violation; violation != nil {
					t.Logf("after %d of %q: %v", n, test.fault.name, violation)
					return
				}
			}
			t.Errorf("the audit found nothing wrong after %d of %q", attempts, test.fault.name)
		})
	}
}
