package rules

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"replicator/internal/rules/schema"
)

// maxSchemaLines limits the changes, and the warnings, listed for one schema.
const maxSchemaLines = 20

// Diff says what differs, a line for each setting that is added (+), removed
// (-) or changed (~), and warns of what may surprise. There are no changes only
// if the two have the same canonical form.
func Diff(old, next *Rules) (changes, warnings []string) {
	var d difference
	d.setting("retention", duration(old.Retention).String(), duration(next.Retention).String())
	if next.Retention < old.Retention {
		d.warn("retention", "events older than %v will be deleted in every region, for good", duration(next.Retention))
	}
	d.setting("dedup_window", duration(old.DedupWindow).String(), duration(next.DedupWindow).String())
	if next.DedupWindow < old.DedupWindow {
		d.warn("dedup_window", "from now on, an event that is sent again after %v counts as a new one", duration(next.DedupWindow))
	}
	d.setting("suspend_after", duration(old.SuspendAfter).orNever(), duration(next.SuspendAfter).orNever())
	for _, name := range keysOfBoth(old.Streams, next.Streams) {
		d.stream("streams."+name, old.Streams[name], next.Streams[name])
	}
	for _, name := range keysOfBoth(old.Windows, next.Windows) {
		d.window("windows."+name, old.Windows[name], next.Windows[name])
		d.outlasting(name, old, next)
	}
	for _, name := range keysOfBoth(old.Joins, next.Joins) {
		d.join("joins."+name, old.Joins[name], next.Joins[name])
	}
	for _, name := range keysOfBoth(old.Sagas, next.Sagas) {
		d.saga("sagas."+name, old.Sagas[name], next.Sagas[name])
		d.claims(name, old, next)
	}
	return d.changes, d.warnings
}

type difference struct{ changes, warnings []string }

// setting records a change, and reports whether there is one. An absent setting is "".
func (d *difference) setting(path, old, next string) bool {
	switch {
	case old == next:
		return false
	case old == "":
		d.changes = append(d.changes, fmt.Sprintf("+ %s: %s", path, next))
	case next == "":
		d.changes = append(d.changes, fmt.Sprintf("- %s: %s", path, old))
	default:
		d.changes = append(d.changes, fmt.Sprintf("~ %s: %s -> %s", path, old, next))
	}
	return true
}

func (d *difference) warn(path, format string, args ...any) {
	d.warnings = append(d.warnings, path+": "+fmt.Sprintf(format, args...))
}

func (d *difference) stream(path string, old, next Stream) {
	a, b := old.document(), next.document()
	judging := d.conflicts(path+".conflicts", a.Conflicts, b.Conflicts)
	deleting := d.setting(path+".delete_on", list(a.DeleteOn), list(b.DeleteOn))
	switch {
	case old.Conflicts != nil && next.Conflicts == nil:
		d.warn(path, "the stream stops being keyed, and loses its keys and open conflicts; its events stay, and keying it again judges them afresh")
	case old.Conflicts != nil && (judging || deleting):
		d.warn(path, "the changed policy applies only to writes from then on; what has been decided stays decided")
	}
	d.setting(path+".freshness", optional(a.Freshness), optional(b.Freshness))
	if !bytes.Equal(a.Schema, b.Schema) {
		d.schema(path+".schema", old.Schema, next.Schema)
	}
}

// conflicts reports whether writes will be judged differently.
func (d *difference) conflicts(path string, old, next *conflictsDocument) bool {
	var a, b conflictsDocument
	if old != nil {
		a = *old
	}
	if next != nil {
		b = *next
	}
	policy := d.setting(path+".policy", string(a.Policy), string(b.Policy))
	order := d.setting(path+".order", list(a.Order), list(b.Order))
	terminal := d.setting(path+".terminal", list(a.Terminal), list(b.Terminal))
	for _, loser := range keysOfBoth(a.Compensate, b.Compensate) {
		d.setting(path+".compensate."+loser, a.Compensate[loser], b.Compensate[loser])
	}
	return policy || order || terminal
}

func (d *difference) schema(path string, old, next *schema.Schema) {
	edits := schema.Edits(old, next)
	for _, edit := range edits[:min(len(edits), maxSchemaLines)] {
		d.setting(path+edit.Path, edit.Old, edit.New)
	}
	if more := len(edits) - maxSchemaLines; more > 0 {
		d.changes = append(d.changes, fmt.Sprintf("~ %s: and %d more", path, more))
	}
	// A first schema is meant to refuse events, so a warning for each of its demands would be noise.
	if old == nil {
		return
	}
	lines := schema.Narrowings(old, next)
	for _, line := range lines[:min(len(lines), maxSchemaLines)] {
		d.warn(path, "%s, so events that the old schema took may be refused", line)
	}
	if more := len(lines) - maxSchemaLines; more > 0 {
		d.warn(path, "and %d more of the kind", more)
	}
}

func list(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func optional(d duration) string {
	if d == 0 {
		return ""
	}
	return d.String()
}

func keysOfBoth[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
