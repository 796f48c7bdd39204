package sagas

import (
	"fmt"

	"replicator/internal/codec"
	"replicator/saga"
	"replicator/vclock"
)

// instance is a saga as this region stores it.
type instance struct {
	saga.Instance
	// start is the data of this region's own start event.
	start []byte
	// sent counts this region's decisions up to the last whose command it has sent.
	sent int
	// timer is the due time of its latest timer.
	timer vclock.Stamp
	// stuck is set while the list of stuck instances has it.
	stuck bool
}

// drivenBefore is true when a driver begins again, which it does only once it has
// forgotten an earlier instance with the same id.
func (in *instance) drivenBefore(driver string) bool {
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

func (t *table) encode(in *instance) []byte {
	w := t.buf[:0]
	w.Bytes(in.start)
	w.Len(in.sent)
	w.Stamp(in.timer)
	w.Bool(in.stuck)
	w.Len(len(in.Tracks))
	for _, track := range in.Tracks {
		w.Place(track.Start)
		w.Text(track.StartID)
		w.Raw(t.ruleID(track.Rule))
		w.Len(len(track.Decisions))
		for _, d := range track.Decisions {
			writeMove(&w, d.Move)
			w.Stamp(d.Stamp)
			w.Text(d.Reason)
			w.Text(d.Cause)
			w.Bool(d.Disagreed)
		}
	}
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
	}
	t.buf = w
	return w
}

// decode keeps parts of data.
func (t *table) decode(data []byte) (*instance, error) {
	r := codec.NewReader(data)
	in := &instance{start: r.Bytes(), sent: int(r.Uint()), timer: r.Stamp(), stuck: r.Bool()}
	for range r.Len() {
		track := &saga.Track{Start: r.Place(), StartID: r.Text()}
		var err error
		if track.Rule, err = t.ruleByID(r.Raw(ruleIDSize)); err != nil {
			return nil, err
		}
		for range r.Len() {
			track.Decisions = append(track.Decisions, saga.Decision{Move: readMove(r), Stamp: r.Stamp(), Reason: r.Text(), Cause: r.Text(), Disagreed: r.Bool()})
		}
		in.Tracks = append(in.Tracks, track)
	}
	for r.More() {
		in.Notices = append(in.Notices, saga.Notice{
			ID: r.Text(), Type: r.Name(), Region: r.Name(), Stamp: r.Stamp(), Answers: readMove(r),
			Done: r.Bool(), Data: r.Bytes(), Ignored: r.Text(), Aborts: r.Bool(), Retries: int(r.Uint()),
		})
	}
	if err := r.Close(); err != nil {
		return nil, fmt.Errorf("read a saga's state: %w", err)
	}
	return in, nil
}
