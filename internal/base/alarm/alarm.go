// Package alarm keeps the conditions that need an operator's attention, and
// logs each when it begins and when it ends.
package alarm

import (
	"cmp"
	"log/slog"
	"slices"
	"sync"
	"time"

	"replicator/internal/base/clock"
	"replicator/internal/base/wire"
)

// maxTemporary bounds the alarms of RaiseFor, which others can cause by calling this
// region. It applies to each code, so that a flood of one kind hides no other.
const maxTemporary = 64

type key struct {
	code    Code
	subject string
}

type entry struct {
	wire.Alarm
	until time.Duration // zero for an alarm that lasts until it is cleared
}

// Board holds a region's alarms, at most one for each code and subject.
type Board struct {
	clock clock.Clock
	log   *slog.Logger

	mu     sync.Mutex
	raised map[key]entry
}

// NewBoard returns a board with no alarms.
func NewBoard(c clock.Clock, log *slog.Logger) *Board {
	return &Board{clock: c, log: log, raised: map[key]entry{}}
}

// Set raises an alarm or updates its detail. An empty detail clears it.
func (b *Board) Set(code Code, subject, detail string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.set(key{code, subject}, detail, 0)
}

// RaiseFor raises an alarm that ends by itself unless it is raised again.
func (b *Board) RaiseFor(d time.Duration, code Code, subject, detail string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expire()
	if _, known := b.raised[key{code, subject}]; known || b.count(code) < maxTemporary {
		b.set(key{code, subject}, detail, b.clock.Elapsed()+d)
	}
}

func (b *Board) count(code Code) (n int) {
	for k := range b.raised {
		if k.code == code {
			n++
		}
	}
	return n
}

func (b *Board) set(k key, detail string, until time.Duration) {
	e, known := b.raised[k]
	if detail == "" {
		if known {
			delete(b.raised, k)
			b.log.Info("alarm cleared", "code", k.code, "subject", k.subject)
		}
		return
	}
	if !known {
		e.Code, e.Since = string(k.code), b.clock.Wall().UTC()
		b.log.Warn("alarm raised", "code", k.code, "subject", k.subject, "detail", detail)
	}
	e.Detail, e.until = detail, until
	b.raised[k] = e
}

func (b *Board) expire() {
	for k, e := range b.raised {
		if e.until != 0 && e.until < b.clock.Elapsed() {
			b.set(k, "", 0)
		}
	}
}

// List returns the alarms together with the given others, oldest first. A nil board has none.
func (b *Board) List(others ...wire.Alarm) []wire.Alarm {
	list := append([]wire.Alarm{}, others...)
	if b == nil {
		return list
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expire()
	for _, e := range b.raised {
		list = append(list, e.Alarm)
	}
	slices.SortFunc(list, func(a, b wire.Alarm) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Detail, b.Detail)) })
	return list
}
