package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"replicator/client"
	"replicator/internal/base/units"
	"replicator/internal/base/wire"
)

func newStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what is behind in a region, and its links, watermarks and alarms",
		Long:  "Show the view of the first server that answers. Alarms do not change the exit status.",
		Args:  cobra.NoArgs,
	}
	remote := addRemoteFlags(cmd)
	watch := cmd.Flags().BoolP("watch", "w", false, "show it again and again, until interrupted")
	every := time.Second
	cmd.Flags().Var((*durationFlag)(&every), "interval", "with --watch, the time between two views")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options := []client.Option{client.WithRetryFor(0)}
		switch {
		case every < minWatchEvery:
			return usagef("--interval is %s; it must be at least %s", every, minWatchEvery)
		case !*watch && cmd.Flags().Changed("interval"):
			return usagef("--interval needs --watch")
		case !*watch:
			options = append(options, reportRetries(cmd))
		}
		c, err := remote.client(options...)
		if err != nil {
			return err
		}
		defer c.Close()
		out := cmd.OutOrStdout()
		if *watch {
			w := watcher{fetch: c.Status, out: out, json: remote.json, every: every, size: sizeOf(out)}
			return w.run(cmd.Context())
		}
		status, err := c.Status(cmd.Context())
		if err != nil {
			return err
		}
		if remote.json {
			return printJSON(out, status)
		}
		return printStatus(out, status)
	}
	return cmd
}

func printStatus(w io.Writer, s client.Status) error {
	if b := s.Standby; b != nil {
		return printTable(w, [][]string{{"Region:", s.Region}, {"In standby:", b.Reason}, {"State:", b.State}, {"Detail:", b.Detail + snapshotCount(b)}})
	}
	count := func(text string) string {
		if s.Limited {
			return "-"
		}
		return text
	}
	summary := [][]string{
		{"Region:", s.Region},
		{"Members:", strings.Join(s.Members, ", ")},
		{"Epoch:", fmt.Sprint(s.Epoch)},
		{"Versions:", describeVersions(s.Versions)},
		{"Unsettled events:", count(fmt.Sprint(s.UnsettledEvents))},
		{"Oldest unsettled:", count(formatSeconds(s.TimeInQueueSeconds))},
		{"Waiting for:", cmp.Or(strings.Join(s.WaitingFor, ", "), "nobody")},
		{"Accepting:", count(fmt.Sprintf("%.1f events/s", s.EventsPerSecond))},
		{"Behind:", describeBehind(s)},
		{"Alarms:", fmt.Sprint(len(s.Alarms))},
	}
	if s.OldestHold != "" {
		summary = append(summary, []string{"Oldest hold:", s.OldestHold})
	}
	if p := s.Stranded; p != nil {
		summary = append(summary, []string{"Stranded events:", fmt.Sprintf("%d left, %d published again, %d reported", p.Left, p.Published, p.Reported)})
	}
	summary = append(summary, awaySummary(s)...)
	if len(s.Removing) > 0 {
		summary = append(summary, []string{"Removing:", strings.Join(s.Removing, ", ")})
	}
	if s.Limited {
		summary = append(summary, []string{"Not shown:", "counts, and all about other streams, since the token is limited to some"})
	}
	if s.Node != "" {
		summary = slices.Insert(summary, 1, []string{"Node:", s.Node}, []string{"Leader:", cmp.Or(s.Leader, "none")})
	}
	peers := [][]string{{"PEER", "STATE", "LAG EVENTS", "LAG", "RECEIVED", "CATCHING UP", "EVENTS/S", "DIGEST"}}
	for _, p := range s.Peers {
		peers = append(peers, []string{
			p.Region, p.State, count(fmt.Sprint(p.LagEvents)), fmt.Sprintf("%.1fs", p.LagSeconds), count(units.FormatSize(int64(p.ReceivedBytes))), count(catchingUp(p)),
			count(fmt.Sprintf("%.1f", p.EventsPerSecond)), p.Digest,
		})
	}
	alarms := [][]string{{"ALARM", "SINCE", "DETAIL"}}
	for _, a := range s.Alarms {
		alarms = append(alarms, []string{a.Code, a.Since.UTC().Format(time.RFC3339), a.Detail})
	}
	computing := [][]string{{"COMPUTING", "EVENTS READ", "REACHED"}}
	for _, c := range s.Computing {
		computing = append(computing, []string{c.Rule, fmt.Sprint(c.Events), timeText(c.Reached)})
	}
	err := printTable(w, summary)
	for _, table := range [][][]string{behindRows(s), alarms, peers, absenceRows(s), sourceRows(s.Sources), sinkRows(s.Sinks), webhookRows(s.Webhooks), versionRows(s.Versions), watermarkRows(s.Watermarks), leftOutRows(s.Watermarks), computing} {
		if err == nil && len(table) > 1 {
			fmt.Fprintln(w)
			err = printTable(w, table)
		}
	}
	return err
}

func sourceRows(sources []client.Source) [][]string {
	rows := [][]string{{"SOURCE", "TOPIC", "STREAM", "STATE", "ACCEPTED", "DUPLICATES", "SKIPPED", "DEAD LETTERS"}}
	for _, s := range sources {
		rows = append(rows, []string{s.Broker, s.Topic, s.Stream, s.State, fmt.Sprint(s.Accepted), fmt.Sprint(s.Duplicates), fmt.Sprint(s.Skipped), fmt.Sprint(s.DeadLetters)})
	}
	return rows
}

func sinkRows(sinks []client.Sink) [][]string {
	rows := [][]string{{"SINK", "TOPIC", "STREAM", "STATE", "SENT"}}
	for _, s := range sinks {
		rows = append(rows, []string{s.Broker, s.Topic, s.Stream, s.State, fmt.Sprint(s.Sent)})
	}
	return rows
}

func webhookRows(webhooks []client.Webhook) [][]string {
	rows := [][]string{{"WEBHOOK", "ENDPOINT", "STREAM", "STATE", "DELIVERED", "FAILED"}}
	for _, w := range webhooks {
		rows = append(rows, []string{w.Name, w.Endpoint, w.Stream, w.State, fmt.Sprint(w.Delivered), fmt.Sprint(w.Failed)})
	}
	return rows
}

func catchingUp(p client.Peer) string {
	switch {
	case p.State != wire.PeerCatchingUp:
		return "-"
	case p.SecondsLeft == nil:
		return fmt.Sprintf("%.0f events/s, not gaining", p.CatchUpEventsPerSecond)
	}
	return fmt.Sprintf("%.0f events/s, %s left", p.CatchUpEventsPerSecond, units.FormatDuration(time.Duration(*p.SecondsLeft)*time.Second))
}

// watermarkRows gives each rule a row, and one for each of its members.
func watermarkRows(watermarks []client.Watermark) [][]string {
	rows := [][]string{{"RULE", "MEMBER", "WATERMARK", "STATE"}}
	for _, w := range watermarks {
		rows = append(rows, []string{w.Rule, "(all)", watermarkText(w.Watermark), "held by " + cmp.Or(strings.Join(w.HeldBy, ", "), "nobody")})
		for _, m := range w.Members {
			state := "active"
			switch holds := slices.Contains(w.HeldBy, m.Region); {
			case holds && m.Away:
				state = "away, holds it back"
			case m.Away:
				state = "away"
			case holds && m.Idle:
				// An idle member holds a rule back only by stopping log time.
				state = "silent, holds it back"
			case holds:
				state = "holds it back"
			case m.Idle:
				state = "idle"
			}
			rows = append(rows, []string{w.Rule, m.Region, watermarkText(m.Watermark), state})
		}
	}
	return rows
}

// leftOutRows lists the rules whose results lack something.
func leftOutRows(rules []client.Watermark) [][]string {
	rows := [][]string{{"LEFT OUT BY", "REJECTED", "LATE", "UNREAD"}}
	for _, w := range rules {
		if w.LeftOut != nil && (*w.LeftOut != client.LeftOut{} || len(w.Unread) > 0) {
			rows = append(rows, []string{w.Rule, fmt.Sprint(w.LeftOut.Rejected), fmt.Sprint(w.LeftOut.Late), cmp.Or(strings.Join(w.Unread, ", "), "-")})
		}
	}
	return rows
}
