package cli

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"reflect"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"replicator/internal/config"
	"replicator/internal/node"
)

func newServe() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve --config FILE",
		Short: "Run a node of a region",
		Long:  "Run a node until SIGTERM or SIGINT. SIGHUP reloads the link limits from the file.",
		Args:  cobra.NoArgs,
	}
	flags := cmd.Flags()
	path := flags.String("config", "", "the region's `FILE`")
	debugAddress := flags.String("debug-listen", "", "serve profiles and heap figures on this loopback `ADDRESS`")
	format := flags.String("log-format", "text", "text or json")
	var logOptions slog.HandlerOptions
	flags.Func("log-level", "the least `LEVEL` to log: debug, info (default), warn or error", func(text string) error {
		var level slog.Level
		err := level.UnmarshalText([]byte(text))
		logOptions.Level = level
		return err
	})
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var handler slog.Handler = slog.NewTextHandler(cmd.ErrOrStderr(), &logOptions)
		switch {
		case *path == "":
			return usagef("--config is missing; name the region's file")
		case *debugAddress != "" && !config.IsLoopback(*debugAddress):
			return usagef("--debug-listen is %q; it must be on loopback, like 127.0.0.1:6060", *debugAddress)
		case *format == "json":
			handler = slog.NewJSONHandler(cmd.ErrOrStderr(), &logOptions)
		case *format != "text":
			return usagef("--log-format is %q; it must be text or json", *format)
		}
		return serve(cmd.Context(), *path, *debugAddress, slog.New(handler))
	}
	return cmd
}

func serve(ctx context.Context, path, debugAddress string, log *slog.Logger) error {
	// The heap is mostly bytes without pointers, so collecting it more often costs little.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	// Caught before recovery starts, or an early SIGHUP would end the process.
	hangup := make(chan os.Signal, 1)
	signal.Notify(hangup, syscall.SIGHUP)
	defer signal.Stop(hangup)

	region, err := config.Load(path)
	if err != nil {
		return err
	}
	if debugAddress != "" {
		stop, err := startDebugger(debugAddress)
		if err != nil {
			return err
		}
		defer stop()
	}
	n, err := node.Start(node.Options{Config: region, Log: log})
	if err != nil {
		return err
	}
	log = log.With("region", region.Name)
	log.Info("serving", "url", n.URL(), "data_dir", region.DataDir)
	for {
		select {
		case <-hangup:
			reload(n, path, region, log)
		case <-n.Done():
			return n.Stop()
		case <-ctx.Done():
			log.Info("stopping")
			return n.Stop()
		}
	}
}

// reload applies what can change while a node runs, and says what cannot.
func reload(n *node.Node, path string, running config.Region, log *slog.Logger) {
	next, err := config.Load(path)
	if err != nil {
		log.Error("reload refused; the settings in force are kept", "error", err)
		return
	}
	n.SetLimits(next.Links)
	log.Info("link limits reloaded", "max_bytes_per_second", next.Links.MaxBytesPerSecond, "max_events_per_second", next.Links.MaxEventsPerSecond)
	if next.Links = running.Links; !reflect.DeepEqual(next, running) {
		log.Warn("the file has changes outside links, which take a restart")
	}
}
