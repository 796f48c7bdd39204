package checker

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// delivery is one event of a published stream, as a reader got it.
type delivery struct {
	place
	n uint32
	// command is the id of an event that a saga made.
	command string
	// flaw says why this is no event that a client sent.
	flaw string
}

// parse compares a page with the catalog. It needs no lock.
func (c *Checker) parse(events [][]byte) []delivery {
	out := make([]delivery, len(events))
	var sent []byte
	for i, raw := range events {
		d := &out[i]
		id := gjson.GetBytes(raw, "id").Str
		var known bool
		d.n, known = c.cfg.Catalog.Number(id)
		if known {
			sent = c.cfg.Catalog.AppendEvent(sent[:0], d.n)
			if rest, ok := bytes.CutPrefix(raw, sent[:len(sent)-1]); ok && d.readPlace(rest, c.cfg.Regions) {
				continue
			}
			if !sameEvent(sent, raw) {
				d.flaw = "differs from what was sent"
			}
		} else if len(c.cfg.Sagas) > 0 && strings.HasPrefix(gjson.GetBytes(raw, "source").Str, "replicator/sagas/") {
			d.command = id
		} else {
			d.flaw = "nobody sent"
		}
		at := gjson.GetManyBytes(raw, "originregion", "originseq", "stamp")
		placed := d.setPlace(at[0].Str, at[1].Str, at[2].Str, c.cfg.Regions)
		if !placed && d.flaw == "" {
			d.flaw = "has no valid origin, number and stamp"
		}
	}
	return out
}

// readPlace reads the attributes that a region adds, if they are all of rest and in the usual order.
func (d *delivery) readPlace(rest []byte, regions []string) bool {
	text, ok1 := strings.CutPrefix(string(rest), `,"originregion":"`)
	origin, text, ok2 := strings.Cut(text, `","originseq":"`)
	seq, text, ok3 := strings.Cut(text, `","stamp":"`)
	stamp, ok4 := strings.CutSuffix(text, `"}`)
	return ok1 && ok2 && ok3 && ok4 && d.setPlace(origin, seq, stamp, regions)
}

func (d *delivery) setPlace(origin, seq, stamp string, regions []string) bool {
	t, err := time.Parse(time.RFC3339Nano, stamp)
	d.place = place{origin: slices.Index(regions, origin), seq: gjson.Result{Type: gjson.String, Str: seq}.Uint(), stamp: t.UnixNano()}
	return err == nil && d.origin >= 0 && d.seq > 0
}

// sameEvent reports whether got has the attributes of sent, in any order, and only those that a region adds besides.
func sameEvent(sent, got []byte) bool {
	want, have := gjson.ParseBytes(sent).Map(), gjson.ParseBytes(got).Map()
	for name, value := range want {
		if have[name].Raw != value.Raw {
			return false
		}
	}
	return len(have) == len(want)+3 && gjson.ValidBytes(got)
}

// number returns the number of the event in raw, if a client sent it.
func (c *Checker) number(raw string) (uint32, bool) {
	n, ok := c.cfg.Catalog.Number(gjson.Get(raw, "id").Str)
	return n, ok && int(n) < len(c.events) && c.events[n].is(wasSent)
}

func excerpt(raw []byte) string { return strings.ToValidUTF8(string(raw[:min(len(raw), 400)]), "?") }
