package rules

import (
	"regexp"
	"slices"
	"strconv"

	"replicator/internal/rules/expr"
)

func (d *difference) window(path string, old, next *Window) {
	var a, b windowDocument
	if old != nil {
		a = old.document()
	}
	if next != nil {
		b = next.document()
	}
	d.input(path, a.inputDocument, b.inputDocument)
	d.setting(path+".time", a.Time, b.Time)
	d.setting(path+".tumbling", optional(a.Tumbling), optional(b.Tumbling))
	d.setting(path+".sliding.size", optional(a.Sliding.Size), optional(b.Sliding.Size))
	d.setting(path+".sliding.slide", optional(a.Sliding.Slide), optional(b.Sliding.Slide))
	d.setting(path+".session", optional(a.Session), optional(b.Session))
	d.setting(path+".calendar.unit", string(a.Calendar.Unit), string(b.Calendar.Unit))
	d.setting(path+".calendar.zone", a.Calendar.Zone, b.Calendar.Zone)
	d.setting(path+".calendar.day", a.Calendar.day(), b.Calendar.day())
	d.timing(path, a.timingDocument, b.timingDocument)
	d.setting(path+".aggregates", a.Aggregates.String(), b.Aggregates.String())
	d.setting(path+".outputs", a.Outputs.String(), b.Outputs.String())
	d.setting(path+".thresholds", a.Thresholds.String(), b.Thresholds.String())
	recomputed := d.results(path, old != nil, next != nil, a.fingerprint() != b.fingerprint())
	if recomputed {
		d.extensions(path, next.Paths())
	}
}

func (doc calendarDocument) day() string {
	if doc.Day == 0 {
		return ""
	}
	return strconv.Itoa(doc.Day)
}

// outlasting warns of a window that is still open when its first events are deleted. Parse
// refuses a fixed size that long, but a yearly total is worth having under any retention.
func (d *difference) outlasting(name string, old, next *Rules) {
	path, was, is := "windows."+name, old.Windows[name], next.Windows[name]
	if is == nil {
		return
	}
	changed := was != nil && was.Fingerprint != is.Fingerprint
	if is.length() > next.Retention && (was == nil || changed || old.Retention != next.Retention) {
		d.warn(path, "a window lasts up to %v, which is longer than retention (%v), so its first events are deleted while it is open, and it cannot be computed again or explained in full",
			duration(is.length()), duration(next.Retention))
	}
	// A longer retention brings nothing back.
	kept := min(old.Retention, next.Retention)
	switch {
	case !changed || max(was.length(), is.length()) <= kept:
	case was.Grouping() == is.Grouping():
		d.warn(path, "the change cannot be computed again for an open window that began more than %v ago: that window goes on counting, "+
			"but a new filter applies in it only from now on, and a new aggregate is null in it; "+
			"in a mesh that is still at version 1, it stops counting and its events go to sys.late, so run `upgrade finalize` first", duration(kept))
	default:
		d.warn(path, "the stream, key, time or shape has changed, which cannot be computed again for an open window that began more than %v ago: "+
			"that window stops counting, and events go to sys.late until it ends; to keep it counting, leave this rule as it is, and add the other under a new name", duration(kept))
	}
}

func (d *difference) join(path string, old, next *Join) {
	var a, b joinDocument
	var was, is string
	if old != nil {
		a, was = old.document(), duration(old.Within).String()
	}
	if next != nil {
		b, is = next.document(), duration(next.Within).String()
	}
	d.input(path+".left", a.Left, b.Left)
	d.input(path+".right", a.Right, b.Right)
	d.setting(path+".within", was, is)
	d.timing(path, a.timingDocument, b.timingDocument)
	recomputed := d.results(path, old != nil, next != nil, a.fingerprint() != b.fingerprint())
	if recomputed {
		d.extensions(path, append(next.Left.Paths(), next.Right.Paths()...))
	}
}

func (d *difference) input(path string, old, next inputDocument) {
	key := func(doc inputDocument) string {
		if doc.Key != nil && len(doc.Key) == 0 {
			return "[]"
		}
		return list(doc.Key)
	}
	d.setting(path+".stream", old.Stream, next.Stream)
	d.setting(path+".types", list(old.Types), list(next.Types))
	d.setting(path+".where", old.Where, next.Where)
	d.setting(path+".key", key(old), key(next))
}

func (d *difference) timing(path string, old, next timingDocument) {
	text := func(set *duration) string {
		if set == nil {
			return ""
		}
		return set.String()
	}
	d.setting(path+".out_of_order", text(old.OutOfOrder), text(next.OutOfOrder))
	d.setting(path+".idle_after", text(old.IdleAfter), text(next.IdleAfter))
	d.setting(path+".lateness", text(old.Lateness), text(next.Lateness))
	d.setting(path+".wait_for", old.WaitFor, next.WaitFor)
}

// results warns of what becomes of a rule's results, and reports whether they are computed anew.
func (d *difference) results(path string, was, is, changed bool) bool {
	switch {
	case !is:
		d.warn(path, "the rule is removed, and loses its results")
	case was && changed:
		d.warn(path, "the rule has changed, and is computed again from the events that are retained")
	}
	return is && changed
}

// subtraction finds data.a-1, which is the field "a-1".
var subtraction = regexp.MustCompile(`-\d+"]`)

// extensions warns of a bare name, which is often a field that lacks its "data.", and of a name that looks like a subtraction.
func (d *difference) extensions(path string, paths []*expr.Path) {
	var seen []string
	for _, p := range paths {
		switch name := p.String(); {
		case slices.Contains(seen, name):
		case p.Extension():
			d.warn(path, "%s is read as an extension attribute; if it is a field of the data, write data.%[1]s", p)
		case subtraction.MatchString(name):
			d.warn(path, "%s is read as one field; to subtract, put spaces around the minus sign", p)
		}
		seen = append(seen, p.String())
	}
}
