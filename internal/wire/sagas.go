package wire

import (
	"encoding/json"
	"time"
)

// Saga is one instance, as far as a region has heard of it.
type Saga struct {
	Saga string `json:"saga"`
	ID   string `json:"id"`
	// State is running, completed, compensating, compensated or stuck.
	State string `json:"state"`
	// Reason says why it was aborted, or is stuck.
	Reason  string     `json:"reason,omitempty"`
	Home    string     `json:"home"`
	Started time.Time  `json:"started"`
	Updated time.Time  `json:"updated"`
	Steps   []SagaStep `json:"steps"`
	// Timeline is in order of time. A list leaves it out.
	Timeline []SagaEvent `json:"timeline,omitempty"`
}

// SagaStep is where one step stands.
type SagaStep struct {
	Name   string `json:"name"`
	Region string `json:"region"`
	// State is pending, running, done, failed, unanswered, compensating or compensated.
	State string `json:"state"`
	// Attempts counts the commands sent, and Compensations the compensations.
	Attempts      int `json:"attempts"`
	Compensations int `json:"compensations"`
	// Result is the data of the command's success.
	Result json.RawMessage `json:"result,omitempty"`
}

// SagaEvent is one line of a timeline.
type SagaEvent struct {
	Time   time.Time `json:"time"`
	Region string    `json:"region"`
	// Type is that of the start, command, compensation, answer or other event.
	Type    string `json:"type"`
	ID      string `json:"id"`
	Step    string `json:"step,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	// Reason says why a decision was made, and Ignored why an event changed nothing.
	Reason  string          `json:"reason,omitempty"`
	Ignored string          `json:"ignored,omitempty"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// Sagas is one page of instances, by saga and id.
type Sagas struct {
	Sagas []Saga `json:"sagas"`
	Next  string `json:"next"`
}
