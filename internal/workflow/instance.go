package workflow

import (
	"fmt"

	"replicator/internal/base/codec"
	"replicator/internal/base/member"
	"replicator/saga"
	"replicator/vclock"
)

// instance is a saga as this region stores it. Without tracks it has only been
// heard of, and readers do not see it.
type instance struct {
	saga.Instance
	// heard holds each member's first start that has no decision, for an heir to begin from.
	heard []*saga.Track
	// sent is the leader's latest move whose command is durable, and sentAt that
	// event, if it was read before this driver had sent it.
	sent   saga.Move
	sentAt vclock.Dot
	// unreported holds the void decisions that this region has followed, and the others may not have.
	unreported []saga.Move
	// timer is the due time of its latest timer.
	timer vclock.Stamp
	// stuck is set while the list of stuck instances has it.
	stuck bool
}

func (in *instance) started() bool { return in != nil && len(in.Tracks) > 0 }

// rule returns the rule that the instance has or will have, or nil.
func (in *instance) rule() *saga.Rule {
	switch {
	case in.started():
		return in.Leader().Rule
	case in != nil && len(in.heard) > 0:
		return in.heard[0].Rule
	}
	return nil
}

// drivenBefore is true when a driver begins again, which it does only once it has
// forgotten an earlier instance with the same id.
func (in *instance) drivenBefore(driver member.Member) bool {
	t := in.Track(driver)
	return t != nil && len(t.Decisions) > 0
}

func writeMove(w *codec.Writer, m saga.Move) {
	w.Uint(uint64(m.Kind))
	w.Len(m.Step)
	w.Len(m.Attempt)
}

func readMove(r *codec.Reader) saga.Move {
	return saga.Move{Kind: saga.Kind(r.Uint()), Step: int(r.Uint()), Attempt: int(r.Uint())}
}

func (t *table) writeTracks(w *codec.Writer, tracks []*saga.Track) {
	w.Len(len(tracks))
	for _, track := range tracks {
		w.Place(track.Start)
		w.Text(track.StartID)
		w.Bytes(track.Data)
		w.Raw(t.ruleID(track.Rule))
		w.Len(len(track.Decisions))
		for _, d := range track.Decisions {
			writeMove(w, d.Move)
			w.Place(vclock.Place{Stamp: d.Stamp, Dot: d.Dot})
			w.Text(d.Reason)
			w.Text(d.Cause)
			w.Bool(d.Disagreed)
		}
	}
}

func (t *table) readTracks(r *codec.Reader) (tracks []*saga.Track, err error) {
	for range r.Len() {
		track := &saga.Track{Start: r.Place(), StartID: r.Text(), Data: r.Bytes()}
		track.Rule, err = t.ruleByID(r.Raw(ruleIDSize))
		if err != nil {
			return nil, err
		}
		for range r.Len() {
			move, at := readMove(r), r.Place()
			track.Decisions = append(track.Decisions, saga.Decision{Move: move, Stamp: at.Stamp, Dot: at.Dot, Reason: r.Text(), Cause: r.Text(), Disagreed: r.Bool()})
		}
		tracks = append(tracks, track)
	}
	return tracks, nil
}

func (t *table) encode(in *instance) []byte {
	w := t.buf[:0]
	writeMove(&w, in.sent)
	w.Stamp(in.timer)
	w.Bool(in.stuck)
	w.Bool(in.sentAt.Seq > 0)
	if in.sentAt.Seq > 0 {
		w.Place(vclock.Place{Dot: in.sentAt})
	}
	w.Len(len(in.unreported))
	for _, m := range in.unreported {
		writeMove(&w, m)
	}
	t.writeTracks(&w, in.Tracks)
	t.writeTracks(&w, in.heard)
	for _, n := range in.Notices {
		w.Text(n.ID)
		w.Text(n.Type)
		w.Text(n.Region)
		w.Stamp(n.Stamp)
		writeMove(&w, n.Answers)
		w.Bool(n.Done)
		w.Bytes(n.Data)
		w.Text(n.Ignored)
		w.Bool(n.Aborts)
		w.Len(n.Retries)
		writeMove(&w, n.Stranded)
	}
	t.buf = w
	return w
}

// decode keeps parts of data.
func (t *table) decode(data []byte) (*instance, error) {
	r := codec.NewReader(data)
	in := &instance{sent: readMove(r), timer: r.Stamp(), stuck: r.Bool()}
	if r.Bool() {
		in.sentAt = r.Place().Dot
	}
	for range r.Len() {
		in.unreported = append(in.unreported, readMove(r))
	}
	var err error
	in.Tracks, err = t.readTracks(r)
	if err != nil {
		return nil, err
	}
	in.heard, err = t.readTracks(r)
	if err != nil {
		return nil, err
	}
	for r.More() {
		in.Notices = append(in.Notices, saga.Notice{
			ID: r.Text(), Type: r.Name(), Region: r.Name(), Stamp: r.Stamp(), Answers: readMove(r),
			Done: r.Bool(), Data: r.Bytes(), Ignored: r.Text(), Aborts: r.Bool(), Retries: int(r.Uint()), Stranded: readMove(r),
		})
	}
	if err := r.Close(); err != nil {
		return nil, fmt.Errorf("read a saga's state: %w", err)
	}
	return in, nil
}
