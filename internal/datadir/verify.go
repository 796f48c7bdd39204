package datadir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"replicator/internal/fold"
	"replicator/internal/journal/identities"
	"replicator/internal/mesh/membership"
	"replicator/internal/storage/store"
	"replicator/internal/workflow"
	"replicator/vclock"
)

// verify reads every block of the bbolt file of that name, and returns its position.
// Damage that stops the reading is returned, and any other goes to report.
func verify(ctx context.Context, name, path string, founders []string, report func(offset int64, err error)) (at vclock.Clock, err error) {
	if name == indexFile {
		return identities.Verify(ctx, path, report)
	}
	s, err := store.Open(path, store.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, s.Close()) }()
	if err := s.Verify(ctx, report); err != nil {
		return nil, err
	}
	if name == sagasFile {
		at, err = workflow.Position(s)
	} else {
		var p fold.Progress
		p, err = fold.Load(s, founders)
		at = p.Heads.Clock()
	}
	return at, cmp.Or(s.Err(), err)
}

// storedRoster returns the members that the state knows, which must not be open.
func (d *Dir) storedRoster(founders []string) (*membership.Roster, error) {
	state, err := store.Open(d.file(stateFile), store.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	p, err := fold.Load(state, founders)
	if err := errors.Join(err, state.Close()); err != nil {
		return nil, err
	}
	return p.Roster, nil
}

// verifyWhole returns the first damage.
func verifyWhole(ctx context.Context, name, path string, founders []string) error {
	var first error
	_, err := verify(ctx, name, path, founders, func(_ int64, err error) { first = cmp.Or(first, err) })
	return cmp.Or(first, err)
}

// Verify reads all the files, and returns the first damage. A bbolt file whose copy
// is damaged fails, as if the region had met the damage itself.
func (s *Snapshot) Verify(ctx context.Context) error {
	d := s.dir
	originals := map[string]interface{ Fail(error) }{indexFile: d.Index, stateFile: d.State, sagasFile: d.Sagas}
	for _, name := range stateFiles {
		if err := verifyWhole(ctx, name, filepath.Join(s.copies, name), s.Founders); err != nil {
			if isDamage(err) {
				originals[name].Fail(err)
			}
			return fmt.Errorf("verify the copy of %s: %w", name, err)
		}
	}
	return d.Journal.Scrub(func(int) error { return ctx.Err() })
}
