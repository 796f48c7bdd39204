package versions

import (
	"fmt"
	"maps"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/base/member"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
)

// Topic is the topic of announcements and switches.
const Topic = "$versions"

// Record is an announcement of what its origin supports, or a switch. Programs of
// every age must be able to read both, so their form never changes.
type Record struct {
	Level
	Switch bool
	// Author names the token that asked for a switch, if there was one.
	Author string
}

// The first field of a record. The numbers are stored.
const (
	announcementKind = 1
	switchKind       = 2
)

// Encode returns the bytes that ReadRecord takes.
func (rec Record) Encode() []byte {
	var w codec.Writer
	if rec.Switch {
		w.Uint(switchKind)
	} else {
		w.Uint(announcementKind)
	}
	rec.write(&w)
	if rec.Author != "" {
		w.Text(rec.Author)
	}
	return w
}

// ReadRecord decodes a record.
func ReadRecord(data []byte) (Record, error) {
	r := codec.NewReader(data)
	kind, level := r.Uint(), readLevel(r)
	if kind > switchKind {
		return Record{}, fmt.Errorf("this program does not know a record of %s of kind %d; run a newer replicator", Topic, kind)
	} else if kind == 0 {
		r.Fail()
	}
	rec := Record{Level: level, Switch: kind == switchKind}
	if rec.Switch && r.More() {
		rec.Author = r.Text()
	}
	if err := r.Close(); err != nil {
		return Record{}, fmt.Errorf("read a record of versions: %w", err)
	}
	return rec, nil
}

func (l Level) write(w *codec.Writer) {
	w.Uint(l.Format)
	w.Uint(l.Semantics)
}

func readLevel(r *codec.Reader) Level { return Level{r.Uint(), r.Uint()} }

// Save puts the state in the fold's store.
func (s *State) Save(to *store.Store) {
	var w codec.Writer
	s.InForce.write(&w)
	for _, m := range slices.SortedFunc(maps.Keys(s.announced), member.Member.Compare) {
		w.Member(m)
		s.announced[m].write(&w)
	}
	to.Put(keyspace.Versions.Key(), w)
}

// Load returns the state that the fold's store holds.
func Load(from *store.Store) (*State, error) {
	data, found := from.Get(keyspace.Versions.Key())
	if !found {
		return Initial(), from.Err()
	}
	r := codec.NewReader(data)
	s := &State{readLevel(r), map[member.Member]Level{}}
	for r.More() {
		m := r.Member()
		s.announced[m] = readLevel(r)
	}
	if err := r.Close(); err != nil {
		return nil, fmt.Errorf("read the versions in force: %w", err)
	}
	return s, nil
}
