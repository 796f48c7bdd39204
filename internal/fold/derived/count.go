package derived

import (
	"github.com/tidwall/gjson"

	"replicator/internal/base/tally"
)

// CountInto has the reports in the shared streams counted from now on.
func (s *Streams) CountInto(t *tally.Tally) { s.tally = t }

func (s *Streams) count(stream string, position uint64, e Event) {
	kind, by := tally.Late, "rule"
	switch {
	case stream == Late:
	case stream == Rejected:
		kind = tally.Rejected
	case stream == Conflicts && e.Type == "conflict.opened":
		kind, by = tally.ConflictsOpened, "stream"
	case stream == Conflicts:
		kind, by = tally.ConflictsResolved, "stream"
	default:
		return
	}
	if s.tally.IsNew("derived "+stream, position) {
		s.tally.Add(kind, gjson.GetBytes(e.Data, by).String(), 1)
	}
}
