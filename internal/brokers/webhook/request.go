package webhook

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"replicator/internal/event"
	"replicator/internal/workflow/sagaevent"
)

// request returns the signed post of an event. No header holds any text of the event's, only UUIDs.
func (e *Endpoint) request(ctx context.Context, signers []*standardwebhooks.Webhook, ev *event.Event, now time.Time) *http.Request {
	id := ev.Identity().String()
	signatures := make([]string, len(signers))
	for i, signer := range signers {
		signatures[i], _ = signer.Sign(id, now, ev.Raw) // an HMAC cannot fail
	}
	header := http.Header{}
	header.Set("Content-Type", "application/cloudevents+json; charset=utf-8")
	header.Set("User-Agent", "replicator")
	header.Set("Idempotency-Key", idempotencyKey(ev))
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	// With GetBody, the transport sends the post again if an idle connection turns out to be closed.
	getBody := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(ev.Raw)), nil }
	body, _ := getBody()
	req := &http.Request{Method: http.MethodPost, URL: e.URL, Header: header, Body: body, GetBody: getBody, ContentLength: int64(len(ev.Raw))}
	if user := e.URL.User; user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	return req.WithContext(ctx)
}

// idempotencyKey is the same for every attempt of a saga's command. Other events have a data.key
// too, such as a window's results, but there it does not tell one event from another.
func idempotencyKey(ev *event.Event) string {
	if sagaevent.IsCommand(ev) {
		if key, err := uuid.Parse(gjson.GetBytes(ev.Data(), "key").Str); err == nil {
			return key.String()
		}
	}
	return ev.Identity().String()
}
