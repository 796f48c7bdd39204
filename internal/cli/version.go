package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"replicator/internal/mesh/versions"
)

// releaseVersion is set through the linker, by builds that name their version.
var releaseVersion string

// programVersion returns releaseVersion, or else the tag or commit that Go records when it builds in a clone.
func programVersion() string {
	if releaseVersion != "" {
		return releaseVersion
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" && build.Main.Version != "(devel)" {
		return build.Main.Version
	}
	return "devel"
}

func newVersion() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version of this program", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		version, platform := programVersion(), runtime.GOOS+"/"+runtime.GOARCH
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), map[string]any{
				"version": version, "go": runtime.Version(), "platform": platform,
				"format": versions.Supported().Format, "semantics": versions.Supported().Semantics,
			})
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "replicator", version, runtime.Version(), platform+", up to", versions.Supported())
		return err
	}
	return cmd
}
