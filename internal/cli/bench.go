package cli

import (
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"replicator/internal/base/units"
	"replicator/internal/cli/bench"
)

func newBench() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure throughput, latency, reads or memory on a temporary mesh",
		Long: "Start a serve process for each region on loopback, load them through the HTTP API, and time until\n" +
			"every region has settled every event. All events are made beforehand, and held in memory.\n" +
			"The keyed workload does so on a last-writer-wins stream. The unsettled one first stops a region,\n" +
			"so that nothing settles, and then times reads of keys. The windows workload is throughput under a\n" +
			"tumbling sum; windows-open measures the heap with a window open for each key; windows-unsettled\n" +
			"and windows-hot time reads of one key's windows while nothing settles, with 10,000 keys and with one.\n" +
			"The settling workload times single events until they have settled everywhere. The restart one times a start after\n" +
			"the load; catch-up loads while a region is stopped, and times its return; idle measures the CPU of a mesh at rest.\n" +
			"The away workload loads a region that is cut off and suspended, and times the others' new events while that backlog comes in.\n" +
			"The sagas workload completes a two-step saga for each event; sagas-waiting measures the heap with all waiting.\n" +
			"The kafka and pulsar workloads move a full topic from the broker at --from, through two regions, to the one at\n" +
			"--to, and alternate with a plain consume-and-produce copier. They make topics named replicator-bench-*.",
		Args: cobra.NoArgs,
	}
	var o bench.Options
	flags := cmd.Flags()
	timeout, idleFor := durationFlag(10*time.Minute), durationFlag(10*time.Second)
	var roundTrip, suspendAfter durationFlag
	flags.StringVar(&o.Workload, "workload", "throughput", "one of "+strings.Join(bench.Workloads(), ", "))
	flags.IntVar(&o.Keys, "keys", 1_000_000, "distinct keys in the keyed, unsettled and windows-open workloads")
	flags.IntVar(&o.Events, "events", 0, "events in a run, over all regions (default 1000000, 100000 for sagas and idle, or 10000 for latency and settling; within 1GiB)")
	flags.IntVar(&o.Regions, "regions", 3, "regions in the mesh; 2 between brokers")
	flags.IntVar(&o.Nodes, "nodes", 1, "nodes in each region: 1, 3 or 5; the load goes to the leaders")
	flags.IntVar(&o.EventSize, "event-size", bench.DefaultEventSize, "bytes in an event")
	flags.IntVar(&o.Batch, "batch", 0, "events in a request (default 500, or as many as fit in 128KB)")
	flags.IntVar(&o.Publishers, "publishers", 4, "requests in flight in each region")
	flags.IntVar(&o.Runs, "runs", 5, "runs to take the median of")
	flags.Var(&timeout, "timeout", "give up on a run after this long")
	flags.StringVar(&o.Dir, "dir", "", "put the data under this `DIR`, which should be on a real disk (default: the temporary directory)")
	flags.StringVar(&o.Profile, "profile", "", "save each region's CPU and heap profiles of the last run in this `DIR`")
	flags.StringVar(&o.NATS, "nats", "", "alternate with the NATS peer whose source folder or binary is at `PATH`")
	flags.IntVar(&o.NATSEvents, "nats-events", 300_000, "events in a throughput run of the peer")
	flags.StringVar(&o.From, "from", "", "the `ADDRESS` of the broker to read: host:port for Kafka, a URL for Pulsar")
	flags.StringVar(&o.To, "to", "", "the `ADDRESS` of the broker to write")
	flags.BoolVar(&o.TLS, "tls", false, "alternate runs with TLS and tokens everywhere and runs without, and print the ratio")
	flags.Var(&roundTrip, "round-trip", "alternate runs whose links have this round trip and runs whose links have none, and print the ratio")
	flags.Var(&suspendAfter, "suspend-after", "alternate runs with this suspend_after and runs without, and print the ratio; the away workload always has it (default there 2s)")
	flags.Func("limit", "the `SIZE` that a link may carry in a second (default: no limit, or 10MiB in the away workload)", positive(&o.Limit, units.ParseSize))
	flags.Var(&idleFor, "idle-for", "how long the idle workload watches")
	asJSON := flags.Bool("json", false, "print JSON, with every run")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		o.Progress = cmd.ErrOrStderr()
		o.Timeout = time.Duration(timeout)
		o.RoundTrip, o.IdleFor = time.Duration(roundTrip), time.Duration(idleFor)
		o.SuspendAfter = time.Duration(suspendAfter)
		if flags.Changed("batch") && o.Batch == 0 {
			return usagef("--batch must be at least 1")
		}
		if o.From != "" && !flags.Changed("regions") {
			o.Regions = 2
		}
		if err := o.Check(); err != nil {
			return usageError{err}
		}
		o.Executable, err = os.Executable()
		if err != nil {
			return err
		}
		report, err := bench.Run(cmd.Context(), o)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), report)
		}
		return printTable(cmd.OutOrStdout(), report.Table())
	}
	return cmd
}
