package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"replicator/client"
	"replicator/internal/event"
)

// maxCell is the most characters of a value in a column.
const maxCell = 48

func printConflict(w io.Writer, c client.Conflict) error {
	summary := [][]string{
		{"Conflict:", c.ID}, {"Stream:", c.Stream}, {"Key:", c.Key},
		{"Since:", c.Since.UTC().Format(time.RFC3339)}, {"Outcome:", outcomeOf(c)},
	}
	if len(c.Winner) > 0 {
		summary = append(summary, []string{"Winning data:", string(event.View(c.Winner).Data())})
	}
	if c.Current != nil && len(c.Winner) > 0 {
		summary = append(summary, []string{"Value now:", string(c.Current.Value)})
	}
	if c.Current != nil && len(c.Current.Missing) > 0 {
		summary = append(summary, []string{"Missing:", strings.Join(c.Current.Missing, ", ") + ", whose late writes could still change the key"})
	}
	if err := printTable(w, append(summary, nil)); err != nil {
		return err
	}
	rows, err := sideBySide(c.Events)
	if err != nil {
		return err
	}
	return printTable(w, rows)
}

// sideBySide gives each event a column, and each field of their data a row.
func sideBySide(events []json.RawMessage) ([][]string, error) {
	var rows [][]string
	for _, name := range []string{"id", "originregion", "stamp", "source", "type"} {
		var cells []string
		for _, e := range events {
			cells = append(cells, attributeOf(e, name))
		}
		// Only a differing type is flagged. The other attributes say where a write came from, and nearly always differ.
		rows = append(rows, append([]string{label(name, name == "type" && differ(cells))}, cells...))
	}
	fields := map[string][]string{}
	for i, e := range events {
		for _, field := range []string{"data", "data_base64"} {
			raw := event.View(e).Attribute(field)
			if raw == nil {
				continue
			}
			var value any
			decoder := json.NewDecoder(bytes.NewReader(raw))
			decoder.UseNumber()
			if err := decoder.Decode(&value); err != nil {
				return nil, fmt.Errorf("the server sent something that is not an event: %w", err)
			}
			flatten(field, value, func(path, text string) {
				if fields[path] == nil {
					fields[path] = slices.Repeat([]string{"(absent)"}, len(events))
				}
				fields[path][i] = text
			})
		}
	}
	for _, path := range slices.Sorted(maps.Keys(fields)) {
		rows = append(rows, append([]string{label(path, differ(fields[path]))}, excerpts(fields[path])...))
	}
	return rows, nil
}

func differ(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool { return cell != cells[0] })
}

func label(name string, differs bool) string {
	if differs {
		return "* " + name
	}
	return "  " + name
}

// flatten visits the leaves of nested objects, each as JSON in one spelling, so
// that spacing, escapes and the order of fields make no difference.
func flatten(path string, value any, visit func(path, text string)) {
	object, _ := value.(map[string]any)
	for name, field := range object {
		if name == "" || strings.ContainsAny(name, `.[]" `) {
			flatten(path+"["+strconv.Quote(name)+"]", field, visit)
		} else {
			flatten(path+"."+name, field, visit)
		}
	}
	if len(object) == 0 {
		var text strings.Builder
		_ = printJSON(&text, value) // what was decoded can be encoded
		visit(path, strings.TrimSuffix(text.String(), "\n"))
	}
}

// excerpts trims long values, and keeps the place where they first differ in view.
func excerpts(cells []string) []string {
	first := []rune(cells[0])
	shared := len(first)
	for _, cell := range cells {
		other := []rune(cell)
		same := 0
		for same < min(shared, len(other)) && first[same] == other[same] {
			same++
		}
		shared = same
	}
	skip := 0
	if differ(cells) && shared > maxCell*2/3 {
		skip = shared - maxCell/3
	}
	short := make([]string, len(cells))
	for i, cell := range cells {
		text := []rune(cell)
		if skip > 0 {
			text = append([]rune("…"), text[skip:]...)
		}
		if len(text) > maxCell {
			text = append(text[:maxCell-1], '…')
		}
		short[i] = string(text)
	}
	return short
}
