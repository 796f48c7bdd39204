package client

import (
	"context"
	"encoding/json"
	"net/http"
	"time"
)

// DeadLetter is an event that a group has given up on.
type DeadLetter struct {
	// ID names the letter, and not its event.
	ID         string    `json:"id"`
	Time       time.Time `json:"time"`
	Deliveries int       `json:"deliveries"`
	// Reason says why the last delivery failed.
	Reason string          `json:"reason"`
	Event  json.RawMessage `json:"event"`
}

// DeadLetters is a page of dead letters. It may be empty and still have a Next.
type DeadLetters struct {
	DeadLetters []DeadLetter `json:"dead_letters"`
	Next        string       `json:"next"`
}

// Resend chooses dead letters: some by their IDs, or All.
type Resend struct {
	IDs []string `json:"ids,omitempty"`
	All bool     `json:"all,omitempty"`
	// Until, with All, leaves out the later ones. The default is now.
	Until time.Time `json:"until,omitzero"`
}

// Resent says what a Resend did.
type Resent struct {
	Sent int `json:"sent"`
	// Unknown has the IDs that are not among the dead letters, perhaps because they have been sent again.
	Unknown []string `json:"unknown"`
	// More is set if the group had no room for all. Send the rest with the same Until, once its workers have taken some.
	More  bool      `json:"more"`
	Until time.Time `json:"until,omitzero"`
}

// DeadLetters returns a page of a group's dead letters that have not been sent again, oldest first.
func (c *Client) DeadLetters(ctx context.Context, g GroupRef, page string, limit int) (DeadLetters, error) {
	get := list(g.path()+"/dead-letters", page, limit, "")
	setQuery(get.query, "region", g.Region)
	return do(ctx, c, get, func(l DeadLetters) bool { return l.DeadLetters != nil })
}

// Resend gives dead letters to their group again. No other reader of the stream gets them twice.
func (c *Client) Resend(ctx context.Context, g GroupRef, r Resend) (Resent, error) {
	return do(ctx, c, g.call(http.MethodPost, "/resend", r), func(r Resent) bool { return r.Unknown != nil })
}
