// Package testrun keeps `go test ./...` short.
package testrun

import (
	"flag"
	"os"
	"strconv"
	"testing"
)

// Long skips a test unless WEIR_LONG_TESTS is set, as it is in CI, or -run has chosen it.
func Long(tb testing.TB) {
	tb.Helper()
	if os.Getenv("WEIR_LONG_TESTS") == "" && flag.Lookup("test.run").Value.String() == "" {
		tb.Skip("it is long; name it with -run, or set WEIR_LONG_TESTS=1")
	}
}

// Parallel sets the default of -parallel, for tests that mostly wait. Call it from TestMain.
func Parallel(tests int) {
	if err := flag.Set("test.parallel", strconv.Itoa(tests)); err != nil {
		panic(err)
	}
}
