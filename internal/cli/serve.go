package cli

import (
	"context"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"reflect"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"replicator/internal/base/clock"
	"replicator/internal/config"
	"replicator/internal/node"
	"replicator/internal/region"
)

func newServe() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve --config FILE",
		Short: "Run a node of a region",
		Long: "Run a node until SIGTERM or SIGINT. SIGHUP reloads the link limits, certificates, tokens and secrets.\n" +
			"Changed certificates, tokens and secrets are also noticed without it, within seconds.",
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	path := flags.String("config", "", "the region's `FILE`")
	debugAddress := flags.String("debug-listen", "", "serve profiles and heap figures on this loopback `ADDRESS`")
	format := flags.String("log-format", "text", "text or json")
	// For drills.
	clockOffset := flags.Duration("clock-offset", 0, "run with a wall clock that is this far ahead")
	untilInputEnds := flags.Bool("until-input-ends", false, "stop when standard input ends")
	flags.Lookup("clock-offset").Hidden, flags.Lookup("until-input-ends").Hidden = true, true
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
		ctx, stop := context.WithCancel(cmd.Context())
		defer stop()
		if *untilInputEnds {
			go func() { // a read of standard input cannot be interrupted, so this may last as long as the process
				_, _ = io.Copy(io.Discard, cmd.InOrStdin())
				stop()
			}()
		}
		return serve(ctx, *path, *debugAddress, region.Seams{Clock: offsetClock{clock.System(), *clockOffset}}, slog.New(handler))
	}
	return cmd
}

type offsetClock struct {
	clock.Clock
	offset time.Duration
}

func (c offsetClock) Wall() time.Time { return c.Clock.Wall().Add(c.offset) }

func serve(ctx context.Context, path, debugAddress string, seams region.Seams, log *slog.Logger) error {
	node.TuneRuntime()
	// Caught before recovery starts, or an early SIGHUP would end the process.
	hangup := make(chan os.Signal, 1)
	signal.Notify(hangup, syscall.SIGHUP)
	defer signal.Stop(hangup)

	file, err := config.Load(path)
	if err != nil {
		return err
	}
	log = log.With("region", file.Name)
	if debugAddress != "" {
		stop, err := startDebugger(debugAddress, log)
		if err != nil {
			return err
		}
		defer stop()
	}
	n, err := node.Start(node.Options{Config: file, Log: log, Seams: seams, Version: programVersion()})
	if err != nil {
		return err
	}
	var spare sync.WaitGroup
	defer spare.Wait()
	spare.Go(n.SpareProcessors)
	log.Info("serving", "url", n.URL(), "data_dir", file.DataDir)
	for {
		select {
		case <-hangup:
			reload(n, path, file, log)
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
	n.Reload()
	next, err := config.Load(path)
	if err != nil {
		log.Error("reload refused; the settings in force are kept", "error", err)
		return
	}
	n.SetLimits(next.Links)
	log.Info("link limits reloaded", "max_bytes_per_second", next.Links.MaxBytesPerSecond, "max_events_per_second", next.Links.MaxEventsPerSecond)
	next.Links = running.Links
	if !reflect.DeepEqual(next, running) {
		log.Warn("the file has changes outside links, which take a restart")
	}
}
