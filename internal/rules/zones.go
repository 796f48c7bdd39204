package rules

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for machines that have no zone data

	"replicator/internal/base/codec"
	"replicator/internal/base/yamlfile"
	"replicator/windowing"
)

var (
	calendarUnits = []string{
		string(windowing.Hour), string(windowing.Day), string(windowing.Week), string(windowing.Month), string(windowing.Quarter), string(windowing.Year),
	}
	weekdays = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
	// zoneName leaves out localtime, posixrules and right/…, which lie beside the zones on some machines.
	zoneName   = regexp.MustCompile(`^[A-Z][\w/+-]{0,63}$`)
	listedZone = regexp.MustCompile(`(?m)^[A-Z]{2}\t\S+\t(\S+)`)
)

func (w *Window) parseCalendar(n *yamlfile.Node) error {
	w.zone, w.Shape.Zone = "UTC", windowing.NewZone(time.UTC)
	var day *yamlfile.Node
	err := n.Decode(yamlfile.Fields{
		"day": later(&day),
		"unit": yamlfile.Into(&w.Shape.Unit, func(text string) (windowing.Unit, error) {
			return windowing.Unit(text), oneOf("unit", text, calendarUnits)
		}),
		"zone": yamlfile.Into(&w.Shape.Zone, func(name string) (*windowing.Zone, error) {
			w.zone = name
			return findZone(name)
		}),
	}, "unit")
	if err != nil || day == nil {
		return err
	}
	return yamlfile.Into(&w.Shape.FirstDay, func(text string) (int, error) { return parseFirstDay(w.Shape.Unit, text) })(day)
}

// parseFirstDay returns 0 for the usual first day, so that writing it out changes no rule.
func parseFirstDay(unit windowing.Unit, text string) (int, error) {
	day, _ := strconv.Atoi(text)
	if i := slices.Index(weekdays, strings.ToLower(text)); i >= 0 && unit == windowing.Week {
		day = i + 1
	}
	switch {
	case unit == windowing.Hour || unit == windowing.Day:
		return 0, fmt.Errorf("a calendar by the %s has no first day; remove `day`", unit)
	case unit == windowing.Week && (day < 1 || day > 7):
		return 0, fmt.Errorf("%.40q is no day of the week; write a name like sunday, or a number from 1 for Monday to 7", text)
	case day < 1 || day > 31:
		return 0, fmt.Errorf("%.40q is no day of the month; write a number from 1 to 31", text)
	case day == 1:
		return 0, nil
	}
	return day, nil
}

func findZone(name string) (*windowing.Zone, error) {
	if strings.EqualFold(name, "local") {
		return nil, errors.New("the local zone differs between regions; name one, like America/Sao_Paulo or UTC")
	}
	if zoneName.MatchString(name) {
		if loc, err := time.LoadLocation(name); err == nil {
			return windowing.NewZone(loc), nil
		}
	}
	if nearest := nearestZone(name); nearest != "" {
		return nil, fmt.Errorf("unknown zone %.80q; the nearest is %q", name, nearest)
	}
	return nil, fmt.Errorf("unknown zone %.80q; write a name from the IANA database, like America/Sao_Paulo or UTC", name)
}

// nearestZone suggests a zone for a typo or a bare city, where the machine has a list of them.
func nearestZone(name string) (nearest string) {
	table, _ := os.ReadFile("/usr/share/zoneinfo/zone.tab")
	known := []string{"UTC"}
	for _, m := range listedZone.FindAllSubmatch(table, -1) {
		known = append(known, string(m[1]))
	}
	city := func(zone string) string { return strings.ToLower(path.Base(fmt.Sprintf("%.64s", zone))) }
	least := len(city(name))/4 + 1
	for _, zone := range known {
		if d := yamlfile.Distance(city(name), city(zone)); d < least {
			nearest, least = zone, d
		}
	}
	return nearest
}

// calendars returns the windows that have a zone, by name.
func (r *Rules) calendars() (windows []*Window) {
	for _, name := range slices.Sorted(maps.Keys(r.Windows)) {
		if w := r.Windows[name]; w.Shape.Unit != "" {
			windows = append(windows, w)
		}
	}
	return windows
}

func (r *Rules) loadZones(data []byte) error {
	zones := codec.NewReader(data)
	for _, w := range r.calendars() {
		w.Shape.Zone = new(windowing.Zone)
		if err := w.Shape.Zone.UnmarshalBinary(zones.Bytes()); err != nil {
			return fmt.Errorf("%s: %w", w.zone, err)
		}
	}
	if zones.Close() != nil {
		return errors.New("the zone data does not fit the calendar windows")
	}
	return nil
}

// KeepZones gives each unchanged window the zone data that it has in force, so
// that a machine with other data moves no boundary under stored results. Call
// it before r is shared.
func (r *Rules) KeepZones(inForce *Rules) {
	for name, w := range r.Windows {
		if old := inForce.Windows[name]; old != nil && old.Fingerprint == w.Fingerprint {
			w.Shape.Zone = old.Shape.Zone
		}
	}
}
