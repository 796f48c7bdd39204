package workflow

import (
	"fmt"

	"replicator/internal/base/codec"
	"replicator/internal/workflow/tracks"
	"replicator/saga"
	"replicator/vclock"
)

func writeMove(w *codec.Writer, m saga.Move) {
	w.Uint(uint64(m.Kind))
	w.Len(m.Step)
	w.Len(m.Attempt)
}

func readMove(r *codec.Reader) saga.Move {
	return saga.Move{Kind: saga.Kind(r.Uint()), Step: int(r.Uint()), Attempt: int(r.Uint())}
}

func (t *table) writeTracks(w *codec.Writer, all []*tracks.Track) {
	w.Len(len(all))
	for _, track := range all {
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

func (t *table) readTracks(r *codec.Reader) (all []*tracks.Track, err error) {
	for range r.Len() {
		track := &tracks.Track{Start: r.Place(), StartID: r.Text(), Data: r.Bytes()}
		track.Rule, err = t.ruleByID(r.Raw(ruleIDSize))
		if err != nil {
			return nil, err
		}
		for range r.Len() {
			move, at := readMove(r), r.Place()
			d := saga.Decision{Move: move, Stamp: at.Stamp, Reason: r.Text(), Cause: r.Text()}
			track.Decisions = append(track.Decisions, tracks.Decision{Decision: d, Dot: at.Dot, Disagreed: r.Bool()})
		}
		all = append(all, track)
	}
	return all, nil
}

// The outcome of an answer. Format 1 has only the first two.
const (
	codeFailed = iota
	codeDone
	codeFinal
)

func outcomeCode(n *tracks.Notice) uint64 {
	switch {
	case n.Done:
		return codeDone
	case n.Final:
		return codeFinal
	}
	return codeFailed
}

func readNotice(r *codec.Reader) tracks.Notice {
	n := tracks.Notice{ID: r.Text(), Type: r.Name(), Region: r.Name(), Stamp: r.Stamp(), Answers: readMove(r)}
	code := r.Uint()
	n.Done, n.Final = code == codeDone, code == codeFinal
	n.Data, n.Ignored, n.Aborts, n.Retries, n.Stranded = r.Bytes(), r.Text(), r.Bool(), int(r.Uint()), readMove(r)
	return n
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
		w.Uint(outcomeCode(&n))
		w.Bytes(n.Data)
		w.Text(n.Ignored)
		w.Bool(n.Aborts)
		w.Len(n.Retries)
		writeMove(&w, n.Stranded)
	}
	t.buf = w
	return w
}

// decode reads an instance, which keeps parts of data.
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
		in.Notices = append(in.Notices, readNotice(r))
	}
	if err := r.Close(); err != nil {
		return nil, fmt.Errorf("read a saga's state: %w", err)
	}
	in.stored = in.names()
	return in, nil
}
