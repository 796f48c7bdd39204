package windows

import (
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/base/wire"
	"replicator/internal/event"
)

// Omissions is what a rule's results lack. No result depends on it. It is stored with the table, so a
// changed rule counts anew, and a program that does not know of it still deletes it at the right time.
type Omissions struct {
	LeftOut wire.LeftOut
	// Unread is sorted, and has at most one path for each aggregate. It is replaced, and never changed.
	Unread []string
}

// Omissions returns what the rule has left out so far.
func (t *Task) Omissions() Omissions { return t.omissions }

// noteUnread looks for other spellings of the paths that an event lacks.
func (t *Task) noteUnread(s *sampler, e *event.Event) {
	for _, i := range s.absent {
		path := t.rule.Aggregates[i].Path()
		if t.noted[i] || path == nil || !path.Respelled(e) {
			continue
		}
		t.noted[i] = true
		t.omissions.Unread = slices.Compact(slices.Sorted(slices.Values(append(slices.Clip(t.omissions.Unread), path.String()))))
	}
}

func (t *Task) saveOmissions() {
	o := t.omissions
	if o.LeftOut == (wire.LeftOut{}) && len(o.Unread) == 0 {
		return
	}
	var w codec.Writer
	w.Uint(o.LeftOut.Rejected)
	w.Uint(o.LeftOut.Late)
	w.Texts(o.Unread)
	t.Store.Put(t.table.omissions, w)
}

func (t *Task) loadOmissions() error {
	data, found := t.Store.Get(t.table.omissions)
	if !found {
		return nil
	}
	r := codec.NewReader(data)
	t.omissions = Omissions{wire.LeftOut{Rejected: r.Uint(), Late: r.Uint()}, r.Texts()}
	return r.Close()
}
