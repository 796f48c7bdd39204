package windows

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"replicator/internal/base/jsonout"
	"replicator/internal/fold/derived"
	"replicator/internal/rules"
	"replicator/internal/rules/expr"
	"replicator/vclock"
)

// announce emits each threshold that holds of a window for the first time. It is called after each live event,
// and at the close for a window that was filled from history. The caller stores the window.
func (t *Task) announce(key []byte, w *window, now vclock.Stamp) {
	if len(w.announced) == len(t.rule.Thresholds) || t.phase != live {
		return
	}
	values := w.evaluate(t.layout, w.lacking)
	for _, threshold := range t.rule.Thresholds {
		if slices.Contains(w.announced, threshold.ID) {
			continue
		}
		// A condition that has no answer yet, as on the maximum of nothing, does not hold.
		if holds, _ := threshold.Condition.Holds(&values, threshold.Name); holds {
			w.announced = append(w.announced, threshold.ID)
			t.emitThreshold(key, w, threshold, now)
		}
	}
}

func (t *Task) emitThreshold(key []byte, w *window, threshold rules.Threshold, now vclock.Stamp) {
	parts := expr.SplitKey(key)
	e := derived.Event{
		ID:   derived.ID("threshold", t.name, string(appendSpan(bytes.Clone(key), w.Span)), strconv.FormatUint(threshold.ID, 16)),
		Type: "window.threshold", Subject: strings.Join(parts, "/"), Time: now, Home: t.homeAfter(key, w.previous),
		Data: jsonout.Object{}.Text("threshold", threshold.Name).Texts("key", parts).
			Text("start", w.Start.String()).Text("end", w.End.String()).Raw("values", w.values(t.layout)),
	}
	t.spent.bytes += len(e.Subject) + len(e.Data) + recordBytes
	t.Out.Emit("window."+t.name, e)
}

// inheritAnnounced keeps a window from announcing again what one that it replaces has.
func (t *Task) inheritAnnounced(w, replaced *window) {
	for _, threshold := range t.rule.Thresholds {
		if slices.Contains(replaced.announced, threshold.ID) && !slices.Contains(w.announced, threshold.ID) {
			w.announced = append(w.announced, threshold.ID)
		}
	}
}

// handOverAnnounced does that for the successor of an old rule's window.
func (t *Task) handOverAnnounced(key []byte, old *window) {
	if len(old.announced) == 0 {
		return
	}
	if successor, slot := t.successorOf(key, old.Span); successor != nil {
		t.inheritAnnounced(successor, old)
		t.table.put(key, slot, successor)
	}
}
