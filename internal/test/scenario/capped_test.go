package scenario

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// The tests whose names begin with TestCapped give real processes lopsided input, and have the
// system refuse them memory past a cap. The race detector needs more than any cap, so CI runs them without it.

// memoryCap holds the MiB of private memory that a process may have. Mapped files do not count.
const memoryCap = "REPLICATOR_SCENARIO_MIB"

// applyMemoryCap runs in the process of a region.
func applyMemoryCap() {
	mib, err := strconv.ParseUint(os.Getenv(memoryCap), 10, 32)
	if err != nil {
		return
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: mib << 20, Max: mib << 20}); err != nil {
		panic(err)
	}
}

// startCapped is startFleet for regions that die if they need more than the given MiB.
func startCapped(t *testing.T, regions string, mib int) *fleet {
	t.Helper()
	env := map[string][]string{}
	for region := range strings.FieldsSeq(regions) {
		env[region] = []string{fmt.Sprint(memoryCap, "=", mib)}
	}
	return startFleetWith(t, regions, env)
}

// atEachSize runs a test with times set to 1, and under REPLICATOR_TEST_ALL also to 10.
func atEachSize(t *testing.T, test func(t *testing.T, times int)) {
	t.Parallel()
	sizes := []int{1}
	if os.Getenv("REPLICATOR_TEST_ALL") == "1" {
		sizes = append(sizes, 10)
	}
	for _, times := range sizes {
		t.Run(fmt.Sprint(times, "x"), func(t *testing.T) { test(t, times) })
	}
}
