package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"replicator/client"
)

// commands are the verbs of a script. WHERE is a region, or "everywhere", which
// fails unless all regions give the same output.
var commands = map[string]struct {
	needs string
	run   func(*story, step) []string
}{
	"rules":     {"", (*story).rulesCommand},
	"isolate":   {"REGION", func(s *story, at step) []string { s.Isolate(at.args[0]); return nil }},
	"heal":      {"", func(s *story, _ step) []string { s.Heal(); return nil }},
	"settle":    {"", (*story).settleCommand},
	"publish":   {"REGION STREAM ID TYPE KEY", (*story).publishCommand},
	"resolve":   {"REGION KEY ID", (*story).resolveCommand},
	"get":       {"WHERE STREAM KEY", where((*story).getCommand)},
	"read":      {"WHERE STREAM FIELD...", where(readCommand(client.Query{}))},
	"read-home": {"WHERE STREAM FIELD...", where(readCommand(client.Query{Home: true}))},
	"conflicts": {"WHERE", where((*story).conflictsCommand)},
	"send":      {"REGION STREAM", (*story).sendCommand},
	"until":     {"TIME", (*story).untilCommand},
	"await":     {"COUNT STREAM", (*story).awaitCommand},
	"restart":   {"REGION", func(s *story, at step) []string { must(s.t, s.Restart(at.args[0])); return nil }},
	"windows":   {"WHERE RULE", where((*story).windowsCommand)},
	"results":   {"WHERE RULE", where((*story).resultsCommand)},
	"waiting":   {"REGION RULE", (*story).waitingCommand},
	"stop":      {"REGION", func(s *story, at step) []string { must(s.t, s.Stop(at.args[0])); return nil }},
	"pass":      {"DURATION", (*story).passCommand},
	"post":      {"REGION STREAM", (*story).postCommand},
	"answer":    {"REGION STREAM TYPE KEY ATTEMPTS OUTCOME", (*story).answerCommand},
	"answer-as": {"ID REGION STREAM TYPE KEY ATTEMPTS OUTCOME", (*story).answerAsCommand},
	"retry":     {"REGION SAGA KEY", (*story).retryCommand},
	"saga":      {"WHERE SAGA KEY", awaited((*story).sagaCommand)},
	"timeline":  {"WHERE SAGA KEY", awaited((*story).timelineCommand)},
	"alarms":    {"WHERE", awaited((*story).alarmsCommand)},
	"see":       {"WHERE STREAM FIELD...", awaited(readCommand(client.Query{}))},
	"distinct":  {"WHERE STREAM TYPE", awaited((*story).distinctCommand)},
}

func where(read func(s *story, region string, args []string) []string) func(*story, step) []string {
	return func(s *story, at step) []string {
		regions := at.args[:1]
		if regions[0] == "everywhere" {
			regions = s.regions
		}
		first := read(s, regions[0], at.args[1:])
		for _, region := range regions[1:] {
			if got := read(s, region, at.args[1:]); !slices.Equal(got, first) {
				s.t.Fatalf("%s gives %q, but %s gives %q", regions[0], first, region, got)
			}
		}
		if len(first) == 0 {
			return []string{"nothing"}
		}
		return first
	}
}

// rulesCommand puts its input in force in every region.
func (s *story) rulesCommand(at step) []string {
	s.apply(strings.Join(at.input, "\n"))
	return nil
}

// settleCommand waits until every write has settled everywhere, with the same digests.
func (s *story) settleCommand(step) []string {
	s.settle(s.written...)
	return nil
}

// publishCommand takes any further words as the event's data.
func (s *story) publishCommand(at step) []string {
	e := keyedWrite(at.args[2], at.args[3], at.args[4], strings.Join(at.args[5:], " "))
	receipt := s.publish(at.args[0], at.args[1], e)
	s.wrote(receipt.Cursor)
	if receipt.Duplicates > 0 {
		return []string{"duplicate"}
	}
	return nil
}

// wrote lets a moment pass, so that the order of a script is the order of the stamps.
func (s *story) wrote(cursor string) {
	s.written = append(s.written, cursor)
	s.clock.push(10 * time.Millisecond)
}

// resolveCommand chooses an event in the open conflict of a key.
func (s *story) resolveCommand(at step) []string {
	open := s.conflicts(at.args[0], client.ConflictsQuery{})
	i := slices.IndexFunc(open, func(c client.Conflict) bool { return c.Key == at.args[1] })
	if i < 0 {
		return []string{"no open conflict"}
	}
	resolved, err := s.clients[at.args[0]].Resolve(s.t.Context(), open[i].ID, client.Resolution{Choose: at.args[2]})
	if err != nil {
		return s.refused(err)
	}
	s.wrote(resolved.Cursor)
	return nil
}

func (s *story) getCommand(region string, args []string) []string {
	key, err := s.clients[region].Key(s.t.Context(), args[0], args[1], client.KeyQuery{})
	if err != nil {
		return s.refused(err)
	}
	line := fields(key.Event, "id", "type") + " " + string(key.Value) + map[bool]string{true: " settled", false: " provisional"}[key.Settled]
	if len(key.Siblings) > 0 {
		line += ", in conflict: " + idList(key.Siblings)
	}
	return []string{line}
}

// readCommand prints the named fields of each event of a stream.
func readCommand(q client.Query) func(*story, string, []string) []string {
	return func(s *story, region string, args []string) (lines []string) {
		for _, e := range s.raw(region, args[0], q) {
			line := make([]string, len(args)-1)
			for i, path := range args[1:] {
				line[i] = path + "=" + fields(e, path)
			}
			lines = append(lines, strings.Join(line, " "))
		}
		return lines
	}
}

func (s *story) conflictsCommand(region string, _ []string) (lines []string) {
	for _, c := range append(s.conflicts(region, client.ConflictsQuery{Resolved: true}), s.conflicts(region, client.ConflictsQuery{})...) {
		line := fmt.Sprintf("%s %s/%s: %s", c.State, c.Stream, c.Key, idList(c.Events))
		if c.Winner != nil {
			line += fmt.Sprintf("; %s won by %s", fields(c.Winner, "id"), c.Reason)
		}
		lines = append(lines, line)
	}
	return lines
}

func (s *story) refused(err error) []string {
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok {
		s.t.Fatal(err)
	}
	return []string{fmt.Sprint("refused with ", refusal.Status)}
}

func fields(e json.RawMessage, paths ...string) string {
	values := make([]string, len(paths))
	for i, path := range paths {
		values[i] = gjson.GetBytes(e, path).String()
	}
	return strings.Join(values, " ")
}

func idList(events []json.RawMessage) string { return strings.Join(column(events, "id"), ", ") }

// column returns the given fields of each event.
func column(events []json.RawMessage, paths ...string) []string {
	values := make([]string, len(events))
	for i, e := range events {
		values[i] = fields(e, paths...)
	}
	return values
}
