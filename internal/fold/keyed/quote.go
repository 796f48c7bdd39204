package keyed

import (
	"github.com/google/uuid"

	"bytes"

	"replicator/conflict"
	"replicator/internal/base/jsonout"
	"replicator/internal/event"
)

// One large event can be in the reports of any number of small writes. So it is quoted whole
// once in each role for each period of retention, and otherwise in brief.
const (
	// An event is always quoted whole if it has at most wholeUpTo bytes, or wholeRatio times those of the other write.
	wholeUpTo  = 4 << 10
	wholeRatio = 4
	// briefAttribute is the size past which a brief leaves an attribute out.
	briefAttribute = 2 << 10
)

// role is what a report says of an event.
type role byte

const (
	asWinner  role = 'w'
	asLoser   role = 'l'
	asSibling role = 's'
)

// appendQuote appends w's event for a report about it and the other write.
func (t *Task) appendQuote(dst []byte, w conflict.Write, as role, other conflict.Write, in uuid.UUID) []byte {
	if !t.bounded() || len(w.Event) <= max(wholeUpTo, wholeRatio*len(other.Event)) {
		return AppendDelivered(dst, w)
	}
	name := append(placeName(w.Place), byte(as))
	at, brief, found := t.quoted.get(name)
	if !found || at < t.step.horizon {
		t.quoted.put(name, t.step.at, briefOf(w.Event))
		return AppendDelivered(dst, w)
	}
	w.Event = jsonout.Object(bytes.Clone(brief)).Text("dataref", "/v1/conflicts/"+in.String()).Close()
	return AppendDelivered(dst, w)
}

// briefOf returns the attributes that name an event, as an object that is still open.
func briefOf(raw []byte) (brief jsonout.Object) {
	e := event.View(raw)
	for _, name := range []string{"specversion", "id", "source", "type", "subject", "time"} {
		if value := e.Attribute(name); len(value) > 0 && len(value) <= briefAttribute {
			brief = brief.Raw(name, value)
		}
	}
	return brief
}
