package groups

import (
	"context"
	"time"

	"replicator/internal/journal/consumers"
	"replicator/vclock"
)

const (
	// A whole record is written once the changes since the last one are as large as it would be. So the
	// bytes for an event stay few however many exceptions there are, and so does what a restart reads.
	bytesOfGroup     = 256
	bytesOfException = 4
)

// log is what a group has yet to record.
type log struct {
	// changes counts what has happened, and saved is what it was for the last record. A worker has waited for owed.
	changes, saved, owed uint64
	// saving is set while one caller writes. The others wait, and then share the next record.
	saving  bool
	savedAt time.Duration
	dirty   []*entry
	// moved is set if the cursor has passed events of the stream since the last record.
	moved bool
	// whole is set if the next record cannot be a change.
	whole bool
	// chained counts the changes since the last whole record, and chainedBytes their size.
	chained, chainedBytes int
	// lettersRefused is set while dead letters cannot be stored.
	lettersRefused bool
}

func (l *log) touch(e *entry) {
	l.changes++
	if !e.dirty {
		e.dirty, l.dirty = true, append(l.dirty, e)
	}
}

func (l *log) moveCursor() {
	l.changes++
	l.moved = true
}

func (l *log) changeWhole() {
	l.changes++
	l.whole = true
}

// save returns once all that has happened so far is on disk. It gives up the lock meanwhile.
func (g *group) save() error {
	if len(g.dying) > 0 {
		g.changes++
	}
	for want := g.changes; g.saved < want; {
		var err error
		if g.saving {
			err = g.await(context.Background(), nil, nil)
		} else {
			err = g.write()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// write stores the dead letters, and then one record.
func (g *group) write() error {
	g.saving = true
	defer g.changed.Fire()
	defer func() { g.saving = false }()
	if err := g.storeLetters(); err != nil {
		return err
	}
	// Letters that a full disk refuses are tried again and again, which must not fill it further.
	if !g.whole && !g.moved && len(g.dirty) == 0 {
		g.saved = g.changes
		return nil
	}
	changes, touched := g.changes, g.dirty
	record, ended := g.record()
	opts := g.m.opts
	g.mu.Unlock()
	_, err := opts.Writer.Record(opts.Life, consumers.GroupTopic, record)
	g.mu.Lock()
	g.savedAt = opts.Clock.Elapsed()
	if err != nil {
		g.whole = true
		for _, e := range touched {
			g.touch(e)
		}
		return err
	}
	g.saved = changes
	for _, e := range ended {
		g.release(e)
	}
	g.compact()
	return nil
}

// record returns the next record, and the entries whose end it has.
func (g *group) record() (record []byte, ended []*entry) {
	rec := consumers.GroupRecord{ID: g.id, Deleted: g.deleted, Group: g.Group}
	whole := g.whole || g.deleted || g.chainedBytes >= bytesOfGroup+bytesOfException*g.open
	for _, e := range g.dirty {
		switch {
		case e.state < closing:
			rec.Open = append(rec.Open, e.Exception)
		case e.recorded:
			rec.Closed = append(rec.Closed, e.Exception)
		}
		if e.state == closing {
			ended = append(ended, e)
		}
		e.dirty, e.recorded = false, true
	}
	g.dirty, g.moved, g.whole = nil, false, false
	rec.Oldest = g.oldest()
	if whole {
		rec.Open, rec.Closed = g.exceptions(), nil
		g.chained, g.chainedBytes = 0, 0
		return rec.Encode(), ended
	}
	g.chained++
	rec.Change = g.chained
	record = rec.Encode()
	g.chainedBytes += len(record)
	return record, ended
}

func (q *queue) exceptions() []consumers.Exception {
	all := make([]consumers.Exception, 0, q.open)
	for _, e := range q.entries {
		if e.state < closing {
			all = append(all, e.Exception)
		}
	}
	return all
}

// oldest returns the least stamp of the open entries. The last record's stands for those that are not loaded.
func (g *group) oldest() (oldest vclock.Stamp) {
	if len(g.unloaded) > 0 {
		oldest = g.Oldest
	}
	for _, e := range g.entries {
		if e.state < closing && !e.dropped && e.stamp != 0 && (oldest == 0 || e.stamp < oldest) {
			oldest = e.stamp
		}
	}
	g.Oldest = oldest
	return oldest
}
