package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
)

// Event builds a CloudEvent with the usual attributes. For any other, publish your own JSON.
type Event struct {
	// ID makes the event count once. Derive it from your own data if your
	// program may send the event again after a restart; empty means a random UUID.
	ID     string `json:"id"`
	Source string `json:"source"`
	Type   string `json:"type"`
	// Subject is the event's key.
	Subject string `json:"subject,omitempty"`
	// Time is when it happened; if zero, the region supplies one.
	Time time.Time `json:"time,omitzero"`
	// Data is anything that encoding/json can write.
	Data any `json:"data,omitempty"`
}

// Encode returns the event as Publish takes it. With no ID, each call gives a new event.
func (e Event) Encode() (json.RawMessage, error) {
	if e.Source == "" || e.Type == "" {
		return nil, errors.New("an event needs a Source and a Type")
	}
	if e.ID == "" {
		e.ID = uuid.NewString()
	}
	e.Time = e.Time.UTC()
	text, err := json.Marshal(struct {
		SpecVersion string `json:"specversion"`
		Event
	}{"1.0", e})
	if err != nil {
		return nil, fmt.Errorf("encoding event %q: %w", e.ID, err)
	}
	return text, nil
}
