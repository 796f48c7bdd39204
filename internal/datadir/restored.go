package datadir

import (
	"errors"
	"io/fs"

	"replicator/internal/base/codec"
	"replicator/internal/config"
	"replicator/internal/fold"
	"replicator/internal/storage/disk"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// A region that is restored has forgotten its votes since the backup. The note of that is in
// the fold's state, so that every node of a cluster gets it with its copy.

// NoteRestored records in a closed directory that its files have been put back to where the region's history had the given end.
func NoteRestored(cfg config.Region, fsys disk.FS, end vclock.Dot) error {
	d := &Dir{path: cfg.DataDir, fs: fsys}
	id, err := d.readIdentity(cfg.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	d.copy = id.Copy
	return d.noteRestored(id.Founders, end)
}

// noteRestored leaves a state of format 1 as it is. No region has voted under that.
func (d *Dir) noteRestored(founders []string, end vclock.Dot) error {
	state, err := store.Open(d.file(stateFile), store.Options{})
	if err != nil {
		return err
	}
	p, err := fold.Load(state, founders)
	if err == nil && p.Versions.InForce.Format >= 2 {
		var w codec.Writer
		w.Dot(end)
		state.Put(keyspace.Restored.Key(), w)
		state.Checkpoint()
		err = state.Sync()
	}
	return errors.Join(err, state.Close())
}

// RestoredAt returns the number at which this region's history ended when it was last restored, if it has been.
func (d *Dir) RestoredAt() (seq uint64, restored bool) {
	data, found := d.State.Get(keyspace.Restored.Key())
	if !found {
		return 0, false
	}
	end := codec.NewReader(data).Dot()
	return end.Seq, end.Origin == d.Self
}
