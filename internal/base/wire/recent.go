package wire

import (
	"encoding/json"
	"time"
)

// Recent is one page of a stream's events, newest first.
type Recent struct {
	Events []json.RawMessage `json:"events"`
	// Next asks for older events. It is empty once the oldest that is retained has been
	// looked at. A page may be short, or even empty, and still have one.
	Next string `json:"next"`
	// SearchedTo is the stamp of the last event that was looked at.
	SearchedTo *time.Time `json:"searched_to,omitempty"`
}

// WindowKeys is one page of the keys that a window rule has results for, in byte order.
type WindowKeys struct {
	KeyPaths []string   `json:"key_paths"`
	Keys     [][]string `json:"keys"`
	Next     string     `json:"next"`
}
