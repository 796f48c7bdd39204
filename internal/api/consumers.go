package api

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"replicator/internal/api/access"
	"replicator/internal/base/problem"
	"replicator/internal/feed/await"
	"replicator/internal/journal/consumers"
)

const maxSmallBody = 64 << 10

var errSmallBodyTooLarge = problem.New(problem.TooLarge, "the body is larger than %d KiB; send only what this call takes", maxSmallBody>>10)

// position is the body of a consumer, in both directions.
type position struct {
	Cursor string `json:"cursor"`
}

func (s *server) putConsumer(x *exchange) error {
	var p position
	const shape = `{"cursor": "CURSOR"}, with the cursor of a page`
	if err := s.readJSON(x, &p, shape); err != nil {
		return err
	}
	if p.Cursor == "" {
		return problem.New(problem.Invalid, "the body has no cursor; send %s", shape)
	}
	reads := s.consumerFilter(x)
	return s.answerAfter(x, func(ctx context.Context, after await.After) (any, error) {
		return p, s.region.PutConsumer(ctx, x.PathValue("stream"), x.consumer(), p.Cursor, reads, after)
	})
}

// consumerFilter takes the parameters of the reads that the cursor came from.
func (s *server) consumerFilter(x *exchange) consumers.Filter {
	f := consumers.Filter{Types: x.query.list("types")}
	f.Shard, f.Shards = x.query.shard()
	if x.query.choice("scope", "all", "home") == "home" {
		f.Home = s.region.Self.Region
	}
	if slices.Contains(sharedStreams, x.PathValue("stream")) {
		f.About = access.CallerOf(x.Context()).Streams
	}
	return f
}

func (s *server) getConsumer(x *exchange) error {
	return s.answerAfter(x, func(ctx context.Context, after await.After) (any, error) {
		cursor, err := s.region.Consumer(ctx, x.PathValue("stream"), x.consumer(), after)
		return position{cursor}, err
	})
}

func (s *server) deleteConsumer(x *exchange) error {
	return s.answerAfter(x, func(ctx context.Context, after await.After) (any, error) {
		return struct{}{}, s.region.DeleteConsumer(ctx, x.PathValue("stream"), x.consumer(), after)
	})
}

func (x *exchange) consumer() string {
	return consumerFor(x.Context(), x.PathValue("stream"), x.PathValue("name"))
}

// answerAfter answers with the result of a call that takes `after` and `timeout`.
func (s *server) answerAfter(x *exchange, call func(context.Context, await.After) (any, error)) error {
	after := x.query.after()
	if x.query.err != nil {
		return x.query.err
	}
	var result any
	if err := s.waitIf(x.Context(), after.Cursor != "", func(ctx context.Context) (err error) {
		result, err = call(ctx, after)
		return err
	}); err != nil {
		return err
	}
	return x.answer(result)
}

// readJSON decodes a small body that has no unknown keys. The shape is for the error's text.
func (s *server) readJSON(x *exchange, into any, shape string) error {
	body, err := s.readBody(x, maxSmallBody, errSmallBodyTooLarge, false)
	if err != nil {
		return err
	}
	defer body.release()
	return decodeStrictly(body.bytes, into, shape)
}

func decodeStrictly(body []byte, into any, shape string) error {
	text := bytes.TrimPrefix(body, byteOrderMark)
	d := json.NewDecoder(bytes.NewReader(text))
	d.DisallowUnknownFields()
	if err := d.Decode(into); err != nil {
		return problem.New(problem.Invalid, "cannot read the body: %.200v; send %s", err, shape)
	}
	if len(trimSpace(text[d.InputOffset():])) > 0 {
		return problem.New(problem.Invalid, "there is more text after the JSON; send %s", shape)
	}
	return nil
}
