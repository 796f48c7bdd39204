package sagaevent

import (
	"errors"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"replicator/internal/base/jsonout"
	"replicator/internal/base/member"
	"replicator/internal/event"
	"replicator/internal/workflow/tracks"
	"replicator/saga"
	"replicator/vclock"
)

// RetryType is the type of a person's request that a stuck instance go on.
const RetryType = "saga.retried"

// StrandedType is the type of a region's report that it had followed a decision which became void.
const StrandedType = "saga.stranded"

// AbortIgnoredType is the type of a driver's report that an abort came too late.
const AbortIgnoredType = "saga.abort_ignored"

var kindOfType = map[string]saga.Kind{}

func init() {
	for kind := saga.SendCommand; kind <= saga.GiveUp; kind++ {
		kindOfType[TypeOf(kind)] = kind
	}
}

// TypeOf returns the type of a decision's event, which names the state that it leads to.
func TypeOf(kind saga.Kind) string { return "saga." + string(kind.State()) }

// sentField names the field that has the id of what a move sends. It tells a claim from a command, which leads to the same state.
func sentField(kind saga.Kind) string {
	if kind == saga.SendClaim {
		return "claim"
	}
	return "command"
}

// Decision returns the event that records a decision. A track's first holds its start and its rule,
// and an heir's says which track it continues, and from where.
func (r Ref) Decision(t *tracks.Track, d tracks.Decision, by member.Member) []byte {
	data := jsonout.Object{}.Text("saga", r.Saga).Text("id", r.ID).Text("state", string(d.Kind.State())).Uint("attempt", uint64(d.Attempt))
	if d.Sends() {
		data = data.Text("step", t.Rule.Steps[d.Step].Name).Uint("index", uint64(d.Step)).Text(sentField(d.Kind), r.CommandID(d.Move).String())
	}
	if d.Reason != "" {
		data = data.Text("reason", d.Reason)
	}
	if d.Cause != "" {
		data = data.Text("cause", d.Cause)
	}
	if d.Disagreed {
		data = data.Raw("disagreed", []byte("true"))
	}
	if by != t.Driver() {
		from := t.Start.Origin
		data = data.Raw("inherited", jsonout.Object{}.Text("region", from.Region).Text("incarnation", strconv.FormatUint(from.Incarnation, 10)).
			Uint("decisions", uint64(len(t.Decisions))).Close())
	}
	if len(t.Decisions) == 0 {
		start := jsonout.Object{}.Text("id", t.StartID).Text("originseq", strconv.FormatUint(t.Start.Seq, 10)).Text("stamp", t.Start.Stamp.String())
		data = data.Raw("start", start.Close()).Raw("rule", EncodeRule(t.Rule))
	}
	return r.event(r.DecisionID(t.Driver(), by, d.Move), TypeOf(d.Kind), by.Region).Raw("data", data.Close()).Close()
}

// Retry returns the event that lets an instance go on after the given episode of being stuck.
func (r Ref) Retry(episode int, home string) []byte {
	data := jsonout.Object{}.Text("saga", r.Saga).Text("id", r.ID).Uint("attempt", uint64(episode))
	return r.event(r.RetryID(episode), RetryType, home).Raw("data", data.Close()).Close()
}

// Stranded returns a member's report of a void decision.
func (r Ref) Stranded(m saga.Move, by member.Member) []byte {
	data := jsonout.Object{}.Text("saga", r.Saga).Text("id", r.ID).Text("state", string(m.Kind.State())).Uint("attempt", uint64(m.Attempt))
	if m.Sends() {
		data = data.Uint("index", uint64(m.Step)).Text(sentField(m.Kind), r.CommandID(m).String())
	}
	return r.event(r.id("stranded "+nameOf(by), m), StrandedType, by.Region).Raw("data", data.Close()).Close()
}

// AbortIgnored returns the report that an abort came too late. It is the same from every driver.
func (r Ref) AbortIgnored(abort *tracks.Notice, why, home string) []byte {
	data := jsonout.Object{}.Text("saga", r.Saga).Text("id", r.ID).Text("type", abort.Type).Text("cause", abort.ID).Text("reason", why)
	return r.event(r.id("abort ignored "+abort.ID, saga.Move{}), AbortIgnoredType, home).Raw("data", data.Close()).Close()
}

// Record is an event of a saga's stream.
type Record struct {
	// Decision has no Kind in a retry, and its Attempt is then the episode.
	tracks.Decision
	// First is the track that the decision begins, without its Rule, which is RuleJSON.
	First    *tracks.Track
	RuleJSON string
	// Track is the origin of the track's start. If that is not the event's, then an
	// heir has decided, which knew of Earlier decisions before this one.
	Track   vclock.Origin
	Earlier int
	// Stranded is set for the report of a void decision, which is not itself one.
	Stranded bool
}

// Read decodes what Decision, Retry or Stranded made.
func Read(e *event.Event, at vclock.Place) (rec Record, err error) {
	rec.Kind = kindOfType[string(e.Type())]
	rec.Stamp, rec.Dot = at.Stamp, at.Dot
	rec.Track = at.Origin
	rec.Stranded = string(e.Type()) == StrandedType
	if rec.Stranded {
		rec.Kind = kindOfType["saga."+gjson.GetBytes(e.Data(), "state").Str]
	}
	if rec.Kind == 0 && string(e.Type()) != RetryType {
		return rec, errors.New("this program does not know the saga event " + strconv.Quote(string(e.Type())) + "; run a newer replicator")
	}
	gjson.ParseBytes(e.Data()).ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "attempt":
			rec.Attempt = int(value.Int())
		case "index":
			rec.Step = int(value.Int())
		case "claim":
			rec.Kind = saga.SendClaim
		case "reason":
			rec.Reason = value.Str
		case "cause":
			rec.Cause = value.Str
		case "disagreed":
			rec.Disagreed = value.Bool()
		case "rule":
			rec.RuleJSON = value.Raw
		case "inherited": // it comes before the start
			rec.Track = vclock.Origin{Region: value.Get("region").Str, Incarnation: value.Get("incarnation").Uint()}
			rec.Earlier = int(value.Get("decisions").Int())
		case "start":
			var stamp time.Time
			stamp, err = time.Parse(time.RFC3339Nano, value.Get("stamp").Str)
			start := vclock.Place{Stamp: vclock.StampOf(stamp), Dot: vclock.Dot{Origin: rec.Track, Seq: value.Get("originseq").Uint()}}
			rec.First = &tracks.Track{Start: start, StartID: value.Get("id").Str}
		}
		return err == nil
	})
	return rec, err
}
