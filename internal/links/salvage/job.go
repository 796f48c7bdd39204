package salvage

import (
	"fmt"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/wire"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

const (
	// requestBytes is the size at which a request to the writer is full.
	requestBytes = 256 << 10
	// retryAfter is the pause after the writer has refused a request.
	retryAfter = time.Second
	// oldAlarm is how long the alarm on events older than the dedup window lasts.
	oldAlarm = time.Hour
)

// job salvages one source: it counts what is stranded, publishes it, and waits for it to settle.
type job struct {
	opts            *Options
	count, transfer *pass
	progress        wire.Stranded
	// written is the last event or record that this region has written. Once that has settled, the fold
	// knows what an earlier process has published.
	written vclock.Dot
	begun   bool

	// A request is waiting for the writer while done is set. Otherwise it was refused, and is sent again at retryAt.
	request []run
	done    <-chan struct{}
	result  func() (vclock.Dot, error)
	retryAt time.Duration
}

func newJob(h history, count, transfer source) *job {
	opts := h.opts
	written := vclock.Dot{Origin: opts.Self, Seq: opts.Journal.Heads().Of(opts.Self).Work}
	return &job{opts: opts, count: newPass(h, count), transfer: newPass(h, transfer), written: written}
}

func (j *job) settled() bool { return j.opts.Fold.Progress().Heads.Has(j.written) }

func (j *job) finished() bool { return j.transfer.done() && j.request == nil && j.settled() }

func (j *job) step() (worked bool, err error) {
	switch {
	case !j.count.ended:
		return j.countSome()
	case j.done != nil:
		return j.collect(), nil
	case !j.begun && !j.settled(), j.opts.Clock.Elapsed() < j.retryAt:
		return false, nil
	case j.request == nil:
		j.begun = true
		worked, err = j.gather()
		if j.request == nil || err != nil {
			return worked, err
		}
	}
	drafts := make([]batch.Draft, len(j.request))
	for i, r := range j.request {
		drafts[i] = r.draft
	}
	j.done, j.result = j.opts.Republish(drafts)
	return true, nil
}

func (j *job) countSome() (worked bool, err error) {
	for range stepBatches {
		b, moved, err := j.count.next()
		if !moved || err != nil {
			return worked || j.count.ended, err
		}
		worked = true
		if b != nil {
			n, err := eventCount(b)
			j.progress.Left += n
			if err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

// gather fills the request with the next runs that the fold has not applied.
func (j *job) gather() (worked bool, err error) {
	p := j.transfer
	for n, size := 0, 0; n < stepBatches && size < requestBytes; n, worked = n+1, true {
		if len(p.runs) == 0 {
			moved, err := p.advance()
			if !moved || err != nil {
				return worked, err
			}
			continue
		}
		r := p.runs[0]
		applied, err := j.opts.Fold.Salvaged(r.stranded)
		if err != nil {
			return false, err
		}
		p.runs = p.runs[1:]
		if applied {
			j.tally(r)
			continue
		}
		j.request = append(j.request, r)
		size += len(r.draft.Body) + len(r.draft.IDs)*batch.IndexCost
	}
	return true, nil
}

// collect takes the writer's answer, if there is one. The writer raises the alarm for a refusal.
func (j *job) collect() (worked bool) {
	select {
	case <-j.done:
	default:
		return false
	}
	last, err := j.result()
	j.done = nil
	if err != nil {
		j.retryAt = j.opts.Clock.Elapsed() + retryAfter
		return true
	}
	for _, r := range j.request {
		j.tally(r)
		if s := r.stranded; r.draft.Kind == batch.Events && j.opts.Fold.Expiry(s.Stamp) <= j.opts.Journal.Heads().Stamp() {
			region := s.Copies[0].Origin.Region
			j.opts.Alarms.RaiseFor(oldAlarm, alarm.StrandedOld, region, fmt.Sprintf(
				"events that %s accepted up to %s were published again after dedup_window; one that its sender also gave to another region may count twice", region, s.Stamp))
		}
	}
	j.written, j.request = last, nil
	return true
}

func (j *job) tally(r run) {
	j.progress.Left -= min(j.progress.Left, r.events)
	if r.draft.Kind == batch.Events {
		j.progress.Published += r.events
	} else {
		j.progress.Reported += r.events
	}
}
