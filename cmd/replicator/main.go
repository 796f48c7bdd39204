// Command replicator runs a region, and talks to running ones.
package main

import (
	"os"

	"replicator/internal/cli"
)

func main() { os.Exit(cli.Main()) }
