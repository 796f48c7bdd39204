package raftlog

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"sync"

	"github.com/hashicorp/raft"

	"replicator/internal/base/codec"
	"replicator/internal/storage/disk"
)

const (
	stateFile = "state"
	format    = 1
)

// State is a raft.StableStore and a raft.SnapshotStore in one small file, which
// does not exist until Raft has something to remember.
type State struct {
	fs   disk.FS
	path string

	mu    sync.Mutex
	saved saved
}

type saved struct {
	Format int `json:"format"`
	// Server is the name under which the votes were given.
	Server   string             `json:"server"`
	Values   map[string][]byte  `json:"values"`
	Snapshot *raft.SnapshotMeta `json:"snapshot,omitempty"`
	Content  []byte             `json:"content,omitempty"`
}

// OpenState reads the state in a directory. If there is none, it is that of a new server.
func OpenState(fsys disk.FS, dir, newServer string) (*State, error) {
	s := &State{fs: fsys, path: filepath.Join(dir, stateFile), saved: saved{Format: format, Server: newServer, Values: map[string][]byte{}}}
	data, err := disk.ReadFile(fsys, s.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return s, nil
	case err != nil:
		return nil, err
	case len(data) < 4 || crc32.Checksum(data[4:], castagnoli) != binary.BigEndian.Uint32(data):
		return nil, damage(s.path, 0)
	}
	err = json.Unmarshal(data[4:], &s.saved)
	if s.saved.Format != format {
		return nil, codec.NewerFormat(s.path, s.saved.Format, format)
	}
	return s, err
}

func (s *State) read() saved {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.saved
}

func (s *State) change(edit func(*saved)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.saved
	next.Values = maps.Clone(next.Values)
	edit(&next)
	data, err := json.Marshal(next)
	if err == nil {
		err = disk.WriteFile(s.fs, s.path, append(binary.BigEndian.AppendUint32(nil, crc32.Checksum(data, castagnoli)), data...))
	}
	if err == nil {
		s.saved = next
	}
	return err
}

// Server returns the name of the Raft server that the state belongs to.
func (s *State) Server() string { return s.read().Server }

// Blank reports whether the server has never taken part in a term.
func (s *State) Blank() bool { return len(s.read().Values) == 0 }

// Set implements raft.StableStore.
func (s *State) Set(key, value []byte) error {
	if old, known := s.read().Values[string(key)]; known && bytes.Equal(old, value) {
		return nil
	}
	return s.change(func(next *saved) { next.Values[string(key)] = value })
}

// Get implements raft.StableStore.
func (s *State) Get(key []byte) ([]byte, error) { return s.read().Values[string(key)], nil }

// SetUint64 implements raft.StableStore. Raft sets its term to 0 when it first starts, which leaves the state blank.
func (s *State) SetUint64(key []byte, value uint64) error {
	if value == 0 && s.Blank() {
		return nil
	}
	return s.Set(key, binary.BigEndian.AppendUint64(nil, value))
}

// GetUint64 implements raft.StableStore.
func (s *State) GetUint64(key []byte) (uint64, error) {
	if value := s.read().Values[string(key)]; len(value) == 8 {
		return binary.BigEndian.Uint64(value), nil
	}
	return 0, nil
}

// Create implements raft.SnapshotStore.
func (s *State) Create(version raft.SnapshotVersion, index, term uint64, servers raft.Configuration, serversIndex uint64, _ raft.Transport) (raft.SnapshotSink, error) {
	return &sink{state: s, meta: raft.SnapshotMeta{
		Version: version, ID: fmt.Sprintf("%d-%d", term, index), Index: index, Term: term, Configuration: servers, ConfigurationIndex: serversIndex,
	}}, nil
}

// List implements raft.SnapshotStore.
func (s *State) List() ([]*raft.SnapshotMeta, error) {
	if meta := s.read().Snapshot; meta != nil {
		return []*raft.SnapshotMeta{meta}, nil
	}
	return nil, nil
}

// Open implements raft.SnapshotStore.
func (s *State) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	now := s.read()
	if now.Snapshot == nil || now.Snapshot.ID != id {
		return nil, nil, fmt.Errorf("snapshot %s has been replaced", id)
	}
	return now.Snapshot, io.NopCloser(bytes.NewReader(now.Content)), nil
}

type sink struct {
	bytes.Buffer
	state *State
	meta  raft.SnapshotMeta
}

func (k *sink) ID() string { return k.meta.ID }

func (k *sink) Cancel() error { return nil }

// Close never replaces a later snapshot: a node's own snapshot may finish after a later one from the leader.
func (k *sink) Close() error {
	k.meta.Size = int64(k.Len())
	return k.state.change(func(next *saved) {
		if next.Snapshot == nil || next.Snapshot.Index <= k.meta.Index {
			next.Snapshot, next.Content = &k.meta, k.Bytes()
		}
	})
}
