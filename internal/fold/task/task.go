// Package task is the contract between the fold and the rules that it computes.
package task

import (
	"hash/crc32"
	"strconv"

	"github.com/google/uuid"

	"replicator/internal/base/reason"
	"replicator/internal/event"
	"replicator/internal/fold/derived"
	"replicator/internal/storage/store"
	"replicator/vclock"
	"replicator/windowing"
)

// Env is what a task works with.
type Env struct {
	Store *store.Store
	Out   *derived.Streams
	// Members is sorted.
	Members []string
	// Semantics is the version in force. Tasks are made anew when it changes.
	Semantics uint64
	// Expiry returns the stamp from which a copy of an event with the given stamp counts as new.
	Expiry func(taken vclock.Stamp) vclock.Stamp
	Late   *LateChanges
}

// HomeOf chooses the home of a result that belongs to no region in particular.
func (e Env) HomeOf(key []byte) string {
	return e.Members[crc32.ChecksumIEEE(key)%uint32(len(e.Members))]
}

// Start describes the history that a new or changed rule is about to read.
type Start struct {
	// Now is the stamp of the rule, and From the horizon as it stood then.
	Now, From vclock.Stamp
	// Truncated is set if the task's streams have had events before From.
	Truncated bool
	// Before is the task of the rule's earlier version, or nil. It is there to describe that version, and is not run again.
	Before Task
	// Replaces is the version of the rules before the change. Late changes can share one Now.
	Replaces uint64
}

// IncompleteID returns the id of the report that a rule's history was truncated.
func (s Start) IncompleteID(rule string, semantics uint64) uuid.UUID {
	if semantics == 1 {
		return derived.ID("incomplete", rule, s.Now.String())
	}
	return derived.ID("incomplete", rule, s.Now.String(), strconv.FormatUint(s.Replaces, 10))
}

// Task computes one rule. It keeps its state in the fold's store, and what it
// emits may depend on nothing but the calls to Start, Take, Fire and GoLive. A
// task can be made anew from the store after any Tidy.
//
// Its own log time is that of the last Take or Fire. While it reads history,
// that lies behind the fold's.
type Task interface {
	// Reads returns the streams and control topics that the task takes, each once.
	Reads() []string
	// Fingerprint differs between two versions of a rule if the new one must read history again.
	Fingerprint() string
	// Start is called before the task reads history. The store may hold the state of an earlier version of the rule.
	Start(Start) error
	// GoLive says that history has been read, up to the fold's log time.
	GoLive(now vclock.Stamp) error
	// Take applies the next batch, in settled order.
	Take(in *Input) error
	// Due returns when the task next has something to do, if no batch comes first.
	// That is not before its own log time. Due is called at every step of the fold.
	Due() (at vclock.Stamp, pending bool)
	// Fire does a bounded part of that work, at the time that Due gave. All that is due
	// by a batch's log time is fired before the batch is taken.
	Fire(at vclock.Stamp) error
	// Cached returns about how many bytes Tidy would free.
	Cached() int
	// Tidy is called before each checkpoint, and so at no deterministic moment. It
	// writes out what the task has cached, and may delete what can no longer
	// matter. Every member is known to hold all the batches that covered names.
	Tidy(horizon vclock.Stamp, covered vclock.Clock) error
	// Drop deletes the task's state, since its rule is gone.
	Drop(now vclock.Stamp) error
}

// Forward is a task that begins at its rule's place, and reads no history.
type Forward interface {
	FromNow()
}

// Watermarked is a task that goes by event time.
type Watermarked interface {
	Watermark() *windowing.Watermark
}

// Forecaster is a task that can tell, ahead of the fold, what it will leave out.
type Forecaster interface {
	// Forecast says why an unsettled event would be rejected or late, if it were taken at the log time now.
	// It changes nothing that the task emits.
	Forecast(stream string, e *event.Event, at vclock.Place, now vclock.Stamp) (rejected, late *reason.Reason)
}

// Untimed is embedded by a task that only takes batches, and supplies the methods that it has no use for.
type Untimed struct{}

// Fingerprint implements Task.
func (Untimed) Fingerprint() string { return "" }

// Start implements Task.
func (Untimed) Start(Start) error { return nil }

// GoLive implements Task.
func (Untimed) GoLive(vclock.Stamp) error { return nil }

// Due implements Task.
func (Untimed) Due() (vclock.Stamp, bool) { return 0, false }

// Fire implements Task.
func (Untimed) Fire(vclock.Stamp) error { return nil }

// Cached implements Task.
func (Untimed) Cached() int { return 0 }
