package scenario

import (
	"flag"
	"os"
	"testing"

	"go.uber.org/goleak"

	"replicator/internal/cli"
)

// asCommand makes the test binary act as the replicator command.
const asCommand = "REPLICATOR_SCENARIO_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		applyMemoryCap()
		os.Exit(cli.Main())
	}
	// These tests mostly wait, so more of them can run than there are cores.
	// The command line is parsed later, and overrides this.
	if err := flag.Set("test.parallel", "10"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}
