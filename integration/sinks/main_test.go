package sinks

import (
	"testing"

	"github.com/weir/weir/internal/testrun"
)

func TestMain(m *testing.M) {
	testrun.Parallel(6)
	m.Run()
}
