package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"replicator/client"
)

const (
	minWatchEvery = 100 * time.Millisecond
	// watchTimeout bounds one request, so that a server which hangs is reported as lost.
	watchTimeout = 5 * time.Second
)

// watcher shows the status again and again.
type watcher struct {
	fetch func(context.Context) (client.Status, error)
	out   io.Writer
	json  bool
	every time.Duration
	// size is nil unless out is a terminal, which is redrawn in place.
	size func() (columns, lines int)

	last    client.Status
	heardAt time.Time
}

func sizeOf(w io.Writer) func() (columns, lines int) {
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return func() (int, int) {
		if columns, lines, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 && lines > 0 {
			return columns, lines
		}
		return 80, 24
	}
}

// run gives up if the first request fails, so that a mistyped address is an error and not a wait.
func (w *watcher) run(ctx context.Context) error {
	tick := time.NewTicker(w.every)
	defer tick.Stop()
	for {
		requestCtx, cancel := context.WithTimeout(ctx, watchTimeout)
		status, failure := w.fetch(requestCtx)
		cancel()
		switch {
		case ctx.Err() != nil:
			return nil
		case failure == nil:
			w.last, w.heardAt = status, time.Now()
		case w.heardAt.IsZero() || refusesToken(failure):
			return failure
		}
		if err := w.show(failure); err != nil {
			return err
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
			return nil
		}
	}
}

func refusesToken(err error) bool {
	e, ok := errors.AsType[*client.Error](err)
	return ok && (e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden)
}

func (w *watcher) show(failure error) error {
	now := time.Now().UTC().Truncate(time.Millisecond)
	if w.json && failure != nil {
		return printJSON(w.out, struct {
			Time  time.Time `json:"time"`
			Error string    `json:"error"`
		}{now, failure.Error()})
	}
	if w.json {
		return printJSON(w.out, struct {
			Time time.Time `json:"time"`
			client.Status
		}{now, w.last})
	}
	var frame bytes.Buffer
	frame.WriteString(now.Format(time.RFC3339))
	if failure != nil {
		fmt.Fprintf(&frame, "  CONNECTION LOST: last answer %s ago; retrying\n%s", formatSeconds(time.Since(w.heardAt).Seconds()), printable(failure.Error()))
	}
	frame.WriteString("\n")
	// After a failure a terminal is redrawn with the last answer. A pipe has received that answer already.
	if failure == nil || w.size != nil {
		if err := printStatus(&frame, w.last); err != nil {
			return err
		}
	}
	text := frame.String() + "\n"
	if w.size != nil {
		columns, lines := w.size()
		text = redraw(frame.String(), columns, lines)
	}
	_, err := io.WriteString(w.out, text)
	return err
}

// redraw writes over the last frame, which does not flicker as clearing would. It leaves
// out the lines that would scroll the first ones away.
func redraw(frame string, columns, lines int) string {
	const home, eraseLine, eraseBelow = "\x1b[H", "\x1b[K", "\x1b[J"
	var screen strings.Builder
	screen.WriteString(home)
	all := strings.Split(strings.TrimSuffix(frame, "\n"), "\n")
	room := lines - 2
	for i, line := range all {
		room -= 1 + len([]rune(line))/columns
		if room < 0 {
			fmt.Fprintf(&screen, "(%d more lines)%s\n", len(all)-i, eraseLine)
			break
		}
		screen.WriteString(line + eraseLine + "\n")
	}
	return screen.String() + eraseBelow
}
