package api

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"replicator/internal/api/requests"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/event/binarymode"
	"replicator/internal/mesh/settle"
)

// maxPooledEvents keeps the list of one huge request from staying in memory.
const maxPooledEvents = 16 << 10

var (
	eventLists = sync.Pool{New: func() any { return new([]event.Event) }}

	acks = map[string]settle.Ack{"local": settle.AckLocal, "remote": settle.AckRemote, "all": settle.AckAll}

	errBodyTooLarge = problem.New(problem.TooLarge, "the request is larger than %d MiB, as sent or once decompressed; nothing was stored, so split it into several", maxBody>>20)
)

func (s *server) postEvents(x *exchange) error {
	req := requests.Publish{
		Stream: x.PathValue("stream"),
		Ack:    acks[x.query.choice("ack", "local", "remote", "all")],
		After:  x.query.after(),
	}
	if x.query.err != nil {
		return x.query.err
	}
	var err error
	req.IfMatch, req.IfAbsent, err = conditionOf(x.Header)
	if err != nil {
		return err
	}
	decode, err := decoderFor(x.Header)
	if err != nil {
		return err
	}
	receipt, err := s.publishBody(x, req, decode)
	if err != nil {
		return err
	}
	return x.answer(receipt)
}

func (s *server) publishBody(x *exchange, req requests.Publish, decode decoder) (wire.Receipt, error) {
	body, err := s.readBody(x, maxBody, errBodyTooLarge, waits(req))
	if err != nil {
		return wire.Receipt{}, err
	}
	defer body.release()
	list := eventLists.Get().(*[]event.Event)
	req.Events, err = decode(*list, body.bytes)
	defer func() {
		if cap(req.Events) <= maxPooledEvents {
			clear(req.Events)
			*list = req.Events[:0]
			eventLists.Put(list)
		}
	}()
	if err != nil {
		return wire.Receipt{}, err
	}
	return s.publish(x.Context(), req)
}

func (s *server) publish(ctx context.Context, req requests.Publish) (receipt wire.Receipt, err error) {
	err = s.waitIf(ctx, waits(req), func(ctx context.Context) error {
		receipt, err = s.region.Publish(ctx, req)
		return err
	})
	return receipt, err
}

// waits reports whether a publish depends on other regions.
func waits(req requests.Publish) bool { return req.Ack != settle.AckLocal || req.After.Cursor != "" }

// decoderFor tells the modes apart as the HTTP binding of CloudEvents does:
// its own media types first, then its headers.
func decoderFor(h http.Header) (decoder, error) {
	mediaType := binarymode.MediaType(h.Get("Content-Type"))
	switch {
	case mediaType == "application/cloudevents+json":
		return fromText(decodeOne), nil
	case mediaType == "application/cloudevents-batch+json":
		return fromText(decodeArray), nil
	case isBinary(h) && !strings.HasPrefix(mediaType, "application/cloudevents"):
		return decodeBinary(h), nil
	}
	switch mediaType {
	case "application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonlines":
		return fromText(decodeLines), nil
	case "application/json", curlDefault, "":
		return fromText(decodeAny), nil
	}
	return nil, problem.New(problem.Unsupported, "Content-Type %.80q is not a format of events; use application/cloudevents+json, application/cloudevents-batch+json or application/x-ndjson, or put the attributes in ce- headers", mediaType)
}
