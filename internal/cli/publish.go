package cli

import (
	"bufio"
	"cmp"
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
	badRows   string
	wait      time.Duration

	stream   string
	progress *publishProgress
	sender   *client.Client
	asker    *client.Client // for questions beside the load, which are not tried again
}

func newPublish() *cobra.Command {
	p := &publishCommand{retryFor: durationFlag(30 * time.Second), wait: 3 * time.Second}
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
	f.StringVar(&p.badRows, "bad-rows", "", "write rows that cannot be read to this `FILE`, and publish the others")
	f.BoolVar(&p.dryRun, "dry-run", false, "print the events as JSON Lines, and publish nothing")
	f.StringVar(&p.ack, "ack", string(client.AckLocal), "where events must be on disk: local, remote (one more region) or all")
	f.Var(&p.retryFor, "retry-for", "how long to keep trying when no server answers")
	f.BoolVar(&p.keepOrder, "keep-order", false, "fail over only to a region that holds what was sent so far")
	f.Var((*durationFlag)(&p.wait), "wait", "how long to wait for the load to settle, to say what the rules rejected or found late; 0s does not ask")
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
	p.options.SetAside = p.badRows != ""
	if !cmd.Flags().Changed("zone") {
		p.options.Zone = "" // UTC all the same, but as a guess
	}
	if err := p.options.Check(); err != nil {
		return usagef("%w", err)
	}
	p.stream, p.progress = stream, &publishProgress{out: cmd.ErrOrStderr()}
	defer p.progress.clear()
	var err error
	p.asker, err = p.remote.client(client.WithRetryFor(0))
	if err != nil {
		return err
	}
	defer p.asker.Close()
	p.sender, err = p.remote.client(client.WithRetryFor(time.Duration(p.retryFor)), client.WithRetryHook(p.progress.retrying))
	if err != nil {
		return err
	}
	defer p.sender.Close()
	return p.load(cmd, paths)
}

func (p *publishCommand) load(cmd *cobra.Command, paths []string) error {
	ctx := cmd.Context()
	// A wrong name should not have to wait for a server.
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil && path != "-" {
			return fmt.Errorf("%w\nnothing was published", err)
		}
	}
	inForce, rulesErr := p.rulesToLoadBy(ctx)
	if errors.As(rulesErr, new(unreachableError)) {
		return fmt.Errorf("%w\nnothing was published", rulesErr)
	}
	if inForce != nil {
		fitToRules(&p.options.Mapping, inForce, p.stream)
	}
	loader, err := fileimport.NewLoader(p.options)
	if err != nil {
		return usagef("%w", err)
	}
	defer loader.Close()
	// Events printed to the terminal would tear the bar.
	if isTerminalFile(p.progress.out) && (!p.dryRun || !isTerminalFile(cmd.OutOrStdout())) {
		loader.Progress = p.progress.update
	}
	setAside, err := p.read(cmd, loader, paths)
	if errors.Is(err, rows.ErrNoType) {
		return usagef("%w", err)
	}
	if err != nil {
		return fmt.Errorf("%w\nnothing was published", err)
	}
	if rulesErr != nil && p.options.Type != "" {
		p.progress.say(fmt.Sprintf("the columns are not compared with the rules, which could not be read: %v", rulesErr))
	}
	if inForce != nil && loader.HasRows() {
		for _, note := range fitNotes(p.options.Mapping, inForce, p.stream) {
			p.progress.say(note)
		}
	}
	if p.dryRun {
		return loader.Events(ctx, printingSink{bufio.NewWriter(cmd.OutOrStdout())})
	}
	summary, err := p.sendAndWatch(ctx, loader, p.wait > 0 && p.mayBeRuled(ctx, inForce))
	if err != nil {
		return err
	}
	if p.options.Ruled && loader.HasRows() && len(p.options.IDColumns) == 0 && summary.Accepted > 0 && summary.Duplicates > 0 {
		p.progress.say(fmt.Sprintf("%d of the rows are new, beside %d that were stored already; without --id-column, a corrected row is new, and its old version still counts", summary.Accepted, summary.Duplicates))
	}
	summary.SetAside = setAside
	p.progress.clear()
	return p.report(cmd.OutOrStdout(), summary)
}

// hasServer reports whether to ask a region about the load. A dry run asks only one that it is given.
func (p *publishCommand) hasServer() bool {
	return !p.dryRun || len(p.remote.server) > 0 || os.Getenv("REPLICATOR_SERVER") != ""
}

// read checks every file, and says how it will be read. It returns the number of rows that are set aside.
func (p *publishCommand) read(cmd *cobra.Command, loader *fileimport.Loader, paths []string) (setAside int64, err error) {
	ctx := cmd.Context()
	for _, path := range paths {
		if path == "-" {
			err = loader.Add(ctx, "standard input", cmd.InOrStdin())
		} else {
			err = loader.AddFile(ctx, path)
		}
		if fileimport.CanSetAside(err) && !p.options.SetAside {
			return 0, fmt.Errorf("%w\n--bad-rows FILE sets all such rows aside, and publishes the others", err)
		}
		if err != nil {
			return 0, err
		}
	}
	notes := loader.Notes()
	for _, doubt := range loader.Doubts() {
		if !p.isStored(ctx, doubt.IDs[0]) || !p.isStored(ctx, doubt.IDs[1]) {
			return 0, doubt.Err
		}
		notes = append(notes, fmt.Sprintf("this file has been loaded before, and is read as it was then, but check what is stored: %v", doubt.Err))
	}
	if p.options.SetAside {
		var more []string
		setAside, more, err = loader.SaveBadRows(p.badRows)
		if err != nil {
			return 0, err
		}
		notes = append(notes, more...)
	}
	for _, note := range notes {
		p.progress.say(note)
	}
	return setAside, nil
}

// isStored reports whether the stream is known to have a row.
func (p *publishCommand) isStored(ctx context.Context, id string) bool {
	if !p.hasServer() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, askFor)
	defer cancel()
	_, err := p.asker.Trace(ctx, p.stream, client.TraceQuery{ID: id, Source: cmp.Or(p.options.Source, rows.DefaultSource)})
	return err == nil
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
	Rows     int   `json:"rows"`
	SetAside int64 `json:"set_aside,omitempty"`
	// Outcome is nil if the rules were not asked, or did not answer.
	Outcome *loadOutcome `json:"outcome,omitempty"`
}

// sendAndWatch publishes, and says what became of the rows. Once they are stored, nothing fails the command.
func (p *publishCommand) sendAndWatch(ctx context.Context, loader *fileimport.Loader, watched bool) (publishSummary, error) {
	var watch *outcomeWatch
	var watchErr error
	var sent *sentFilter
	if watched {
		watch, watchErr = watchOutcome(ctx, p.asker, p.stream)
	}
	if watch != nil {
		sent = watch.sent
	}
	s, err := p.send(ctx, loader, sent)
	if err != nil || s.Rows == 0 {
		return s, err
	}
	for _, note := range p.duplicateNotes(ctx, loader, s.Receipt) {
		p.progress.say(note)
	}
	if watch != nil {
		s.Outcome, watchErr = watch.outcome(ctx, s.Cursor, p.wait)
	}
	if watchErr != nil {
		p.progress.say(fmt.Sprintf("the load is stored, but whether rows were rejected or late could not be read: %v", watchErr))
	}
	if s.Outcome != nil {
		for _, note := range s.Outcome.notes {
			p.progress.say(note)
		}
	}
	return s, nil
}

func (p *publishCommand) send(ctx context.Context, loader *fileimport.Loader, sent *sentFilter) (publishSummary, error) {
	sink := &sendingSink{ctx: ctx, sent: sent, publisher: p.sender.NewPublisher(p.stream, client.PublisherOptions{Ack: client.Ack(p.ack), AllowReorder: !p.keepOrder})}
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
	return publishSummary{Receipt: receipt, Rows: sink.rows}, err
}

func (p *publishCommand) report(out io.Writer, s publishSummary) error {
	if p.remote.json {
		return printJSON(out, s)
	}
	return printTable(out, [][]string{
		{"STREAM", "ROWS", "ACCEPTED", "DUPLICATES", "CURSOR"},
		{p.stream, fmt.Sprint(s.Rows), fmt.Sprint(s.Accepted), fmt.Sprint(s.Duplicates), s.Cursor},
	})
}

type sendingSink struct {
	ctx       context.Context
	publisher *client.Publisher
	sent      *sentFilter // nil if nobody will ask
	rows      int
}

func (s *sendingSink) Add(event []byte) error {
	s.rows++
	if s.sent != nil {
		s.sent.add(event)
	}
	return s.publisher.AddJSON(s.ctx, event)
}

func (s *sendingSink) Flush() error {
	_, err := s.publisher.Flush(s.ctx)
	return err
}

type printingSink struct{ *bufio.Writer }

func (s printingSink) Add(event []byte) error { return printJSON(s, json.RawMessage(event)) }
