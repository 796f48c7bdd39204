package recent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/journal"
	"replicator/vclock"
)

// ErrPage reports a Query.Page that no page of the stream has given.
var ErrPage = errors.New("it is not the `next` of a page of this stream")

// pagePrefix tells a page from the cursor of a feed: a page covers what is left to read, and a cursor what has been read.
const pagePrefix = "before-"

// Query asks for one page of a stream.
type Query struct {
	Stream string
	// Search is text that an event must hold, in any case.
	Search string
	Types  []string
	// ID is for LookUp, which takes no Search, Types or Page.
	ID string
	// About selects derived events by their data.stream.
	About           func(stream string) bool
	Page            string
	Limit, MaxBytes int
}

// Read returns the events that a query selects, newest first.
func (s Source) Read(ctx context.Context, q Query) (wire.Recent, error) {
	page := wire.Recent{Events: []json.RawMessage{}}
	left, err := s.startOf(q)
	if err != nil {
		return page, err
	}
	var delivered []byte
	var reached vclock.Stamp
	search, size := foldCase([]byte(q.Search)), 0
	more, err := s.Walk(ctx, q.Stream, &left, Budget, func(raw []byte, at vclock.Place) bool {
		if q.About != nil && !q.About(gjson.GetBytes(raw, "data.stream").Str) {
			return true
		}
		if len(page.Events) == q.Limit || size >= q.MaxBytes {
			return false
		}
		reached = at.Stamp
		if len(q.Types) > 0 && !slices.Contains(q.Types, string(event.View(raw).Type())) {
			return true
		}
		delivered = event.AppendDelivered(delivered[:0], raw, at)
		if holds(delivered, search) {
			page.Events, size = append(page.Events, bytes.Clone(delivered)), size+len(delivered)
		}
		return true
	})
	if more {
		page.Next = pagePrefix + left.String()
	}
	if reached != 0 {
		page.SearchedTo = new(reached.Time())
	}
	return page, err
}

// startOf returns what is left to read at the query's page.
func (s Source) startOf(q Query) (journal.Cursor, error) {
	end := s.End(q.Stream)
	if q.Page == "" {
		return end, nil
	}
	text, hasPrefix := strings.CutPrefix(q.Page, pagePrefix)
	c, err := journal.ParseCursor(text)
	if !hasPrefix || err != nil || c.Order != end.Order || c.Stream != end.Stream {
		return c, ErrPage
	}
	return c, nil
}

var escapes = regexp.MustCompile(`(?:\\u[0-9a-fA-F]{4}|\\.)+`)

// holds looks in the JSON as it is written, and as it reads: many encoders write "ã" as \u00e3.
func holds(text, search []byte) bool {
	if len(search) == 0 || bytes.Contains(foldCase(text), search) {
		return true
	}
	return bytes.IndexByte(text, '\\') >= 0 && bytes.Contains(foldCase(escapes.ReplaceAllFunc(text, func(run []byte) []byte {
		return []byte(gjson.Parse(`"` + string(run) + `"`).Str)
	})), search)
}

// foldCase goes by way of upper case, so that both forms of sigma become one.
func foldCase(text []byte) []byte {
	if !slices.ContainsFunc(text, func(c byte) bool { return c > unicode.MaxASCII }) {
		return bytes.ToLower(text)
	}
	return bytes.ToLower(bytes.ToUpper(text))
}
