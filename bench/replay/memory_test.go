package main

import (
	"os"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/internal/testrun"
)

func TestMain(m *testing.M) {
	runJobIfAsked()
	os.Exit(m.Run())
}

func TestTenTimesTheBudgetTakesUnderTwiceTheBudget(t *testing.T) {
	testrun.Long(t)
	info, _ := debug.ReadBuildInfo()
	if _, err := rig.PeakMemory(os.Getpid()); err != nil || slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("it needs Linux's /proc, and no race detector")
	}
	const budget = 32 << 20
	b := &bench{brokers: "127.0.0.1:1", dir: t.TempDir()} // They read no topic.
	for _, j := range memoryJobs(10*budget, false) {
		if used, err := b.runWithin(t.Context(), j, budget); err != nil || used.peak == 0 {
			t.Errorf("%s, with %d bytes resident: %v", j.Name, used.peak, err)
		}
	}
}
