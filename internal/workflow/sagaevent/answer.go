package sagaevent

import (
	"strings"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"replicator/internal/event"
)

// Answer splits the type of an answer, such as "payment.charge.done".
func Answer(e *event.Event) (to string, done, ok bool) {
	to, done = strings.CutSuffix(string(e.Type()), ".done")
	if done {
		return to, true, true
	}
	to, ok = strings.CutSuffix(to, ".failed")
	return to, false, ok
}

// IsFinal reports whether a failure says that its command is not to be tried again.
func IsFinal(e *event.Event) bool { return gjson.GetBytes(e.Data(), "retry").Type == gjson.False }

// Answered returns the command that an event names as its cause, if that can be a command's id.
func Answered(e *event.Event) (uuid.UUID, bool) {
	quoted := e.Attribute("causationid")
	if len(quoted) != 38 {
		return uuid.Nil, false
	}
	id, err := uuid.ParseBytes(quoted[1:37])
	return id, err == nil && isCommandID(id)
}
