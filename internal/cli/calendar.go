package cli

import (
	"encoding/json"
	"time"

	"replicator/internal/rules"
	"replicator/windowing"
)

// A calendar is the shape of a window rule that follows local time.
type calendar struct {
	shape *windowing.Shape
	zone  *time.Location
}

// calendarsOf returns the calendar rules, by name.
func calendarsOf(r *rules.Rules) map[string]calendar {
	// Only the document has a zone's name.
	var document struct {
		Windows map[string]struct{ Calendar struct{ Zone string } }
	}
	if json.Unmarshal(r.Canonical(), &document) != nil {
		return nil
	}
	calendars := map[string]calendar{}
	for name, w := range r.Windows {
		if w.Shape.Unit == "" {
			continue
		}
		if zone, err := time.LoadLocation(document.Windows[name].Calendar.Zone); err == nil {
			calendars[name] = calendar{&w.Shape, zone}
		}
	}
	return calendars
}

// start returns the start of the window that holds an instant.
func (c calendar) start(t time.Time) time.Time {
	return c.shape.Pane(windowing.TimeOf(t)).Start.Std()
}

// startOfDate returns the start of the window that holds a local day. It goes by noon, since clocks may skip midnight.
func (c calendar) startOfDate(date time.Time) time.Time {
	return c.start(time.Date(date.Year(), date.Month(), date.Day(), 12, 0, 0, 0, c.zone))
}
