package derived

import (
	"github.com/google/uuid"

	"replicator/internal/base/codec"
	"replicator/internal/base/jsonout"
	"replicator/internal/base/reason"
	"replicator/internal/event"
	"replicator/vclock"
)

// Event is a derived CloudEvent.
type Event struct {
	ID      uuid.UUID
	Type    string
	Subject string
	// Time is when it was due, in log time.
	Time vclock.Stamp
	// Home is the one region whose workers act on it.
	Home string
	// Cause is the id of the event that it answers, if any.
	Cause string
	Data  jsonout.Object

	// quotes are the large events that Data refers to.
	quotes []quote
}

var idSpace = uuid.MustParse("6f0d3c52-8a1e-4b7c-9d35-2e64c1f7a980")

// ID returns the id that follows from the given parts, in every region.
func ID(parts ...string) uuid.UUID {
	var w codec.Writer
	for _, part := range parts {
		w.Text(part)
	}
	return uuid.NewSHA1(idSpace, w)
}

func (e Event) appendJSON(dst []byte) []byte {
	o := make(jsonout.Object, 0, 320+len(e.Data)).
		Text("specversion", "1.0").Text("id", e.ID.String()).Text("source", "replicator").Text("type", e.Type)
	if e.Subject != "" {
		o = o.Text("subject", e.Subject)
	}
	o = o.Text("time", e.Time.String()).Text("homeregion", e.Home)
	if e.Cause != "" {
		o = o.Text("causationid", e.Cause)
	}
	return append(dst, o.Raw("data", e.Data.Close()).Close()...)
}

// DedupRule is the rule under which duplicates and twins that differ are reported.
const DedupRule = "dedup"

// Reject reports in the stream `to` that a rule could not use an event, and why.
// The report is at home in the event's origin.
func (s *Streams) Reject(to, rule, stream string, e event.Event, at vclock.Place, why *reason.Reason) {
	report := Event{
		ID:   ID(to, rule, stream, e.Identity().String(), at.Stamp.String(), at.Origin.Region, why.Key()),
		Type: "event." + to[len("sys."):], Subject: string(e.Subject()), Time: at.Stamp, Home: at.Origin.Region, Cause: string(e.ID()),
	}
	quoted := s.quoteRejected(&report, e.Raw, at)
	report.Data = s.Because(jsonout.Object{}.Text("rule", rule), why).Text("stream", stream).Raw("event", quoted)
	s.EmitOnce(to, at.Stamp, report)
}
