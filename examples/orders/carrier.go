package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// carrier stands in for a parcel service whose API takes an idempotency key.
// It is a directory with one label for each order.
type carrier string

type label struct {
	Order   string          `json:"order"`
	Details json.RawMessage `json:"details"`
}

// ship durably writes an order's label, unless it has one.
func (c carrier) ship(order string, details json.RawMessage) error {
	draft, err := os.CreateTemp(string(c), ".draft-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(json.NewEncoder(draft).Encode(label{order, details}), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	// An order's id is any text, so it cannot be a file's name. A link appears
	// whole or not at all and, unlike a rename, replaces nothing.
	name := filepath.Join(string(c), fmt.Sprintf("%x.json", sha256.Sum256([]byte(order))))
	if err := os.Link(draft.Name(), name); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	dir, err := os.Open(string(c))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
