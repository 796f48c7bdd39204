package api

import (
	"context"
	"slices"
	"strings"

	"replicator/internal/api/access"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/feed/await"
	"replicator/internal/feed/groups"
)

const groupPath = "/v1/streams/{stream}/groups/{name}"

// groupOf returns the group that a caller means by a name.
func groupOf(ctx context.Context, stream, name string) groups.ID {
	return groups.ID{Stream: stream, Name: consumerFor(ctx, stream, name)}
}

func (x *exchange) group() groups.ID {
	return groupOf(x.Context(), x.PathValue("stream"), x.PathValue("name"))
}

// readOptionalJSON is readJSON for a body that may be left out.
func (s *server) readOptionalJSON(x *exchange, into any, shape string) error {
	body, err := s.readBody(x, maxSmallBody, errSmallBodyTooLarge, false)
	if err != nil {
		return err
	}
	defer body.release()
	if len(trimSpace(body.bytes)) == 0 {
		return nil
	}
	return decodeStrictly(body.bytes, into, shape)
}

func (s *server) putGroup(x *exchange) error {
	var body struct {
		wire.GroupSettings
		// This hides the other, so that 0, which some would take for no limit, does not pass for the default.
		MaxDeliveries *int `json:"max_deliveries"`
	}
	const shape = `{"types", "scope", "order", "from", "lease", "max_deliveries", "dead_letter"}, each of which may be left out`
	if err := s.readOptionalJSON(x, &body, shape); err != nil {
		return err
	}
	if body.MaxDeliveries != nil && *body.MaxDeliveries == 0 {
		return problem.New(problem.Invalid, "`max_deliveries` must be from 1 to %d", groups.MaxDeliveries)
	}
	if body.MaxDeliveries != nil {
		body.GroupSettings.MaxDeliveries = *body.MaxDeliveries
	}
	return s.answerAfter(x, func(ctx context.Context, after await.After) (any, error) {
		return s.setGroup(ctx, x.PathValue("stream"), x.PathValue("name"), body.GroupSettings, after)
	})
}

func (s *server) setGroup(ctx context.Context, stream, name string, in wire.GroupSettings, after await.After) (wire.Group, error) {
	if strings.HasPrefix(name, groups.WebhookPrefix) {
		return wire.Group{}, problem.New(problem.Invalid, "a group whose name begins with %q is a webhook's, and takes its settings from the region's file", groups.WebhookPrefix)
	}
	settings := groups.Settings{GroupSettings: in}
	if in.DeadLetter != "" {
		if err := s.checkStream(ctx, in.DeadLetter); err != nil {
			return wire.Group{}, err
		}
	}
	if c := access.CallerOf(ctx); slices.Contains(sharedStreams, stream) && !c.Unlimited() {
		settings.About = c.Streams
	}
	return s.region.Groups.Put(ctx, groupOf(ctx, stream, name), settings, after)
}

func (s *server) getGroup(x *exchange) error {
	return s.answerAsLeader(x, func() (any, error) { return s.region.Groups.Get(x.group()) })
}

func (s *server) deleteGroup(x *exchange) error {
	if err := s.region.Groups.Delete(x.group()); err != nil {
		return err
	}
	return x.answer(struct{}{})
}

func (s *server) getDeadLetters(x *exchange) error {
	page, limit := x.query.text("page"), x.query.limit()
	if x.query.err != nil {
		return x.query.err
	}
	if s.region.Follows() {
		return s.forward(x)
	}
	c := s.answerReservation(x)
	defer c.release()
	letters, err := s.deadLetters(x.Context(), x.group(), page, limit, c)
	if err != nil {
		return err
	}
	return sendClaimed(x, c, letters)
}

// deadLetters reads a page into memory that c accounts for.
func (s *server) deadLetters(ctx context.Context, id groups.ID, page string, limit int, c *reservation) (wire.DeadLetters, error) {
	if err := c.grow(ctx, groups.MaxBytes); err != nil {
		return wire.DeadLetters{}, err
	}
	letters, err := s.region.Groups.DeadLetters(id, page, limit)
	return letters, s.ifStillSeen(ctx, id.Stream, err)
}

func (s *server) postResend(x *exchange) error {
	var r wire.Resend
	if err := s.readJSON(x, &r, `{"ids": […]}, or {"all": true}`); err != nil {
		return err
	}
	resent, err := s.region.Groups.Resend(x.group(), r)
	if err != nil {
		return err
	}
	return x.answer(resent)
}
