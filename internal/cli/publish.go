package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"replicator/client"
	"replicator/internal/cli/fileimport"
	"replicator/internal/event"
	"replicator/internal/event/rows"
)

type publishCommand struct {
	remote    *remote
	options   fileimport.Options
	ack       string
	retryFor  durationFlag
	keepOrder bool
	dryRun    bool
}

func newPublish() *cobra.Command {
	p := &publishCommand{retryFor: durationFlag(30 * time.Second)}
	cmd := &cobra.Command{
		Use:   "publish STREAM [FILE...]",
		Short: "Publish CloudEvents, or the rows of CSV, TSV or JSON files",
		Long: `Publish CloudEvents as they are, or make an event of each row of CSV, TSV or plain JSON.
With no FILE, or with -, read standard input.

Files are checked to their end before anything is sent. The same rows always get
the same ids, so a run that stopped halfway can simply be run again.`,
		Example: `  replicator publish orders events.jsonl
  replicator publish usage usage.csv.gz --type llm.request --subject-column customer --time-column timestamp`,
		Args: cobra.MinimumNArgs(1),
		RunE: p.run,
	}
	f := cmd.Flags()
	f.SortFlags = false
	addImportFlags(f, &p.options)
	f.BoolVar(&p.dryRun, "dry-run", false, "print the events as JSON Lines, and publish nothing")
	f.StringVar(&p.ack, "ack", string(client.AckLocal), "where events must be on disk: local, remote (one more region) or all")
	f.Var(&p.retryFor, "retry-for", "how long to keep trying when no server answers")
	f.BoolVar(&p.keepOrder, "keep-order", false, "fail over only to a region that holds what was sent so far")
	p.remote = addRemoteFlags(cmd)
	return cmd
}

func (p *publishCommand) run(cmd *cobra.Command, args []string) error {
	stream, paths := args[0], args[1:]
	if err := event.CheckName("stream", stream); err != nil {
		return usagef("%w; the stream comes first, then the files", err)
	}
	if isDataFile(stream) {
		return usagef("%s is a file; name the stream first, like: publish %s %[1]s", stream, strings.Split(stream, ".")[0])
	}
	if !slices.Contains([]client.Ack{client.AckLocal, client.AckRemote, client.AckAll}, client.Ack(p.ack)) {
		return usagef("--ack %q: give local, remote or all", p.ack)
	}
	if len(paths) == 0 {
		if isTerminalFile(cmd.InOrStdin()) {
			return usagef("name the files to publish to the stream %q, or pipe them in", stream)
		}
		paths = []string{"-"}
	}
	loader, err := fileimport.NewLoader(p.options)
	if err != nil {
		return usagef("%w", err)
	}
	defer loader.Close()
	// Events printed to the terminal would tear the bar.
	progress := &publishProgress{out: cmd.ErrOrStderr()}
	if isTerminalFile(progress.out) && (!p.dryRun || !isTerminalFile(cmd.OutOrStdout())) {
		loader.Progress = progress.update
	}
	defer progress.clear()
	c, err := p.remote.client(client.WithRetryFor(time.Duration(p.retryFor)), client.WithRetryHook(progress.retrying))
	if err != nil {
		return err
	}
	defer c.Close()

	ctx := cmd.Context()
	for _, path := range paths {
		if path == "-" {
			err = loader.Add(ctx, "standard input", cmd.InOrStdin())
		} else {
			err = loader.AddFile(ctx, path)
		}
		if errors.Is(err, rows.ErrNoType) {
			return usagef("%w", err)
		}
		if err != nil {
			return fmt.Errorf("%w\nnothing was published", err)
		}
	}
	for _, note := range loader.Notes() {
		progress.say(note)
	}
	if p.dryRun {
		return loader.Events(ctx, printingSink{bufio.NewWriter(cmd.OutOrStdout())})
	}
	summary, err := p.send(ctx, c, stream, loader)
	if err != nil {
		return err
	}
	progress.clear()
	return p.report(cmd.OutOrStdout(), stream, summary)
}

// isDataFile reports whether a valid name of a stream is far more likely a file, as in `publish *.csv`.
func isDataFile(name string) bool {
	if !slices.Contains([]string{".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".gz"}, filepath.Ext(name)) {
		return false
	}
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

type publishSummary struct {
	client.Receipt
	Rows int `json:"rows"`
}

func (p *publishCommand) send(ctx context.Context, c *client.Client, stream string, loader *fileimport.Loader) (publishSummary, error) {
	sink := &sendingSink{ctx: ctx, publisher: c.NewPublisher(stream, client.PublisherOptions{Ack: client.Ack(p.ack), AllowReorder: !p.keepOrder})}
	err := loader.Events(ctx, sink)
	receipt, closeErr := sink.publisher.Close(ctx)
	if err == nil {
		err = closeErr
	}
	if err != nil {
		if errors.Is(err, context.Canceled) {
			err = errors.New("interrupted")
		}
		err = fmt.Errorf("%w\n%d events were acknowledged; the command can be run again, and none will count twice", err, receipt.Accepted+receipt.Duplicates)
	}
	return publishSummary{receipt, sink.rows}, err
}

func (p *publishCommand) report(out io.Writer, stream string, s publishSummary) error {
	if p.remote.json {
		return printJSON(out, s)
	}
	return printTable(out, [][]string{
		{"STREAM", "ROWS", "ACCEPTED", "DUPLICATES", "CURSOR"},
		{stream, fmt.Sprint(s.Rows), fmt.Sprint(s.Accepted), fmt.Sprint(s.Duplicates), s.Cursor},
	})
}

type sendingSink struct {
	ctx       context.Context
	publisher *client.Publisher
	rows      int
}

func (s *sendingSink) Add(event []byte) error {
	s.rows++
	return s.publisher.AddJSON(s.ctx, event)
}

func (s *sendingSink) Flush() error {
	_, err := s.publisher.Flush(s.ctx)
	return err
}

type printingSink struct{ *bufio.Writer }

func (s printingSink) Add(event []byte) error { return printJSON(s, json.RawMessage(event)) }
