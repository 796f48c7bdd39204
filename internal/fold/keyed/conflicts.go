package keyed

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"replicator/conflict"
	"replicator/internal/base/codec"
	"replicator/internal/fold/derived"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// Conflict is a set of writes to one key that could not all stand.
type Conflict struct {
	ID          uuid.UUID
	Stream, Key string
	Writes      []conflict.Write
	// Winner is nil while the conflict is open.
	Winner *conflict.Write
	Reason string
	// Author names the token whose decision closed it.
	Author string

	// register is the key in the store of an open conflict's register.
	register []byte
}

// Since returns the stamp at which the conflict arose.
func (c *Conflict) Since() vclock.Stamp { return vclock.Stamp(binary.BigEndian.Uint64(c.ID[:])) }

// conflictID starts with the stamp, so that one key serves to find, list and expire a conflict.
func conflictID(since vclock.Stamp, parts ...string) uuid.UUID {
	id := derived.ID(parts...)
	binary.BigEndian.PutUint64(id[:], uint64(since))
	return id
}

func conflictKey(space keyspace.Space, id uuid.UUID) []byte { return append(space.Key(), id[:]...) }

func openConflictOf(stream string, key []byte, r *conflict.Register) *Conflict {
	siblings := r.Siblings()
	if len(siblings) == 0 {
		return nil
	}
	at := r.OpenedAt()
	return &Conflict{ID: conflictID(at.Stamp, stream, string(key), at.Origin.Region), Stream: stream, Key: string(key), Writes: siblings}
}

// OpenID returns the id of the conflict that is open in a register, or the zero id.
func OpenID(stream, key string, r *conflict.Register) uuid.UUID {
	if c := openConflictOf(stream, []byte(key), r); c != nil {
		return c.ID
	}
	return uuid.Nil
}

func (t *Task) keepResolved(c *Conflict) {
	var w codec.Writer
	w.Text(c.Stream)
	w.Text(c.Key)
	w.Bytes(Signed([]byte(c.Reason), c.Author))
	for _, write := range append([]conflict.Write{*c.Winner}, c.Writes...) {
		w.Place(write.Place)
		w.Raw(write.ID[:])
		if len(write.Event) > inlineUpTo && t.bounded() {
			t.share(write, c.Since())
			write.Event = nil
		}
		w.Bytes(write.Event)
	}
	t.charge(len(w))
	t.store.Put(conflictKey(keyspace.ResolvedConflicts, c.ID), w)
}

// decodeConflict reads a conflict's record. That of an open one only names its register.
func decodeConflict(key, value []byte) (*Conflict, error) {
	value = bytes.Clone(value)
	r, c := codec.NewReader(value), &Conflict{ID: uuid.UUID(key[1:])}
	if keyspace.Space(key[0]) == keyspace.OpenConflicts {
		r.Raw(1)
		c.Stream, c.Key, c.register = r.Text(), string(r.Rest()), value
		return c, r.Close()
	}
	c.Stream, c.Key = r.Text(), r.Text()
	c.Reason, c.Author, _ = strings.Cut(r.Text(), authorSeparator)
	for r.More() {
		w := conflict.Write{Place: r.Place()}
		copy(w.ID[:], r.Raw(len(w.ID)))
		w.Event = r.Bytes()
		if c.Winner == nil {
			c.Winner = &w
		} else {
			c.Writes = append(c.Writes, w)
		}
	}
	if c.Winner == nil {
		r.Fail()
	}
	return c, r.Close()
}

// Load completes a conflict that ScanConflicts has given, in the same view of the state.
func (c *Conflict) Load(state *store.Store) error {
	if c.Winner == nil {
		s, err := load(state, c.Stream, c.register)
		c.Writes = s.Siblings()
		if len(c.Writes) == 0 && err == nil {
			return fmt.Errorf("the open conflict %s has no writes", c.ID)
		}
		return err
	}
	err := loadShared(state, c.Winner)
	for i := range c.Writes {
		err = cmp.Or(err, loadShared(state, &c.Writes[i]))
	}
	return err
}

// FindConflict returns a conflict, or nil if there is none with that id.
func FindConflict(state *store.Store, id uuid.UUID) (*Conflict, error) {
	for _, space := range []keyspace.Space{keyspace.OpenConflicts, keyspace.ResolvedConflicts} {
		if value, found := state.Get(conflictKey(space, id)); found {
			c, err := decodeConflict(conflictKey(space, id), value)
			if err != nil {
				return nil, err
			}
			return c, c.Load(state)
		}
	}
	return nil, state.Err()
}

// ScanConflicts calls fn for the open or the resolved conflicts from an id on, oldest first, until it
// returns false. Until Load is called, an open one has no writes, and a resolved one may lack their events.
func ScanConflicts(state *store.Store, open bool, from uuid.UUID, fn func(*Conflict) bool) (err error) {
	space := keyspace.ResolvedConflicts
	if open {
		space = keyspace.OpenConflicts
	}
	state.Scan(conflictKey(space, from), store.PrefixEnd(space.Key()), func(key, value []byte) bool {
		var c *Conflict
		c, err = decodeConflict(key, value)
		return err == nil && fn(c)
	})
	return cmp.Or(err, state.Err())
}

// ForgetResolved deletes the resolved conflicts that arose before the horizon.
func ForgetResolved(state *store.Store, horizon vclock.Stamp) {
	from, to := keyspace.ResolvedConflicts.Key(), keyspace.ResolvedConflicts.Key()
	to.Stamp(horizon)
	state.DeleteRange(from, to)
	forgetShared(state, horizon)
}

// CountOpen counts the oldest open conflicts, up to a limit in all, by stream.
func CountOpen(state *store.Store, limit int) map[string]int {
	counts, all := map[string]int{}, keyspace.OpenConflicts.Key()
	state.Scan(all, store.PrefixEnd(all), func(_, register []byte) bool {
		r := codec.NewReader(register)
		r.Raw(1)
		counts[r.Text()]++
		limit--
		return limit > 0
	})
	return counts
}
