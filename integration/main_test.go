package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testrun"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == bulkProgram {
		weir.Main(bulkTopology())
		return
	}
	testrun.Parallel(14)
	var err error
	binaryDir, err = os.MkdirTemp("", "weir-examples")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(status int) {
		_ = os.RemoveAll(binaryDir)
		os.Exit(status)
	}))
}
