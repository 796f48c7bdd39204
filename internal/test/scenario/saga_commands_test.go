package scenario

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"replicator/client"
)

// awaited repeats a command until it gives the expected output, since sagas move in live order.
func awaited(read func(s *story, region string, args []string) []string) func(*story, step) []string {
	return func(s *story, at step) []string {
		regions := at.args[:1]
		if regions[0] == "everywhere" {
			regions = s.regions
		}
		var got []string
		for _, region := range regions {
			s.eventually(func() error {
				got = read(s, region, at.args[1:])
				if len(got) == 0 {
					got = []string{"nothing"}
				}
				return unless(slices.Equal(got, at.output), "%s gives:\n%s", region, strings.Join(got, "\n"))
			})
		}
		return got
	}
}

// call makes a request with no body. It returns the answer, or else the refusal as a line of output.
func (s *story) call(region, method, path string) (body gjson.Result, refusal []string) {
	address, _, _ := s.Node(region).Addresses()
	req, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+address+path, nil)
	must(s.t, err)
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	must(s.t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	must(s.t, err)
	if resp.StatusCode != http.StatusOK {
		refusal = []string{fmt.Sprint("refused with ", resp.StatusCode)}
	}
	return gjson.ParseBytes(text), refusal
}

// format fills each part with the field that it is paired with, and leaves out those that are absent.
func format(object gjson.Result, pairs ...string) (line string) {
	for pair := range slices.Chunk(pairs, 2) {
		if value := object.Get(pair[1]); value.Exists() {
			line += fmt.Sprintf(pair[0], value)
		}
	}
	return line
}

func (s *story) sagaCommand(region string, args []string) []string {
	saga, refusal := s.call(region, http.MethodGet, sagaPath(args[0], args[1]))
	if refusal != nil {
		return refusal
	}
	lines := []string{format(saga, "%s", "state", " at %s", "home", ": %s", "reason")}
	for _, step := range saga.Get("steps").Array() {
		lines = append(lines, format(step, "%s", "name", " %s", "state", " %s", "result"))
	}
	return lines
}

// timelineCommand prints a whole timeline, or with "ignored" only what changed nothing.
func (s *story) timelineCommand(region string, args []string) (lines []string) {
	saga, refusal := s.call(region, http.MethodGet, sagaPath(args[0], args[1]))
	for _, e := range saga.Get("timeline").Array() {
		if !slices.Contains(args[2:], "ignored") || e.Get("ignored").Exists() {
			lines = append(lines, format(e, "%s", "region", " %s", "type", " #%s", "attempt", " (%s)", "reason", ", ignored: %s", "ignored"))
		}
	}
	return append(lines, refusal...)
}

func (s *story) retryCommand(at step) []string {
	_, refusal := s.call(at.args[0], http.MethodPost, sagaPath(at.args[1], at.args[2])+"/retry")
	return refusal
}

func (s *story) alarmsCommand(region string, _ []string) (codes []string) {
	for _, a := range s.status(region).Alarms {
		if strings.HasPrefix(a.Code, "saga") {
			codes = append(codes, a.Code)
		}
	}
	return codes
}

// answerCommand plays a worker: it waits for an attempt, or each of a range such as 1-10, and answers it.
// Any further words are the answer's data.
func (s *story) answerCommand(at step) []string { return s.answer(at, "") }

// answerAsCommand gives the answer an id.
func (s *story) answerAsCommand(at step) []string {
	id := at.args[0]
	at.args = at.args[1:]
	return s.answer(at, id)
}

func (s *story) answer(at step, id string) []string {
	region, stream, kind, subject := at.args[0], at.args[1], at.args[2], at.args[3]
	bounds := strings.Split(at.args[4], "-")
	first, err := strconv.Atoi(bounds[0])
	must(s.t, err)
	last, err := strconv.Atoi(bounds[len(bounds)-1])
	must(s.t, err)
	for attempt := first; attempt <= last; attempt++ {
		var command json.RawMessage
		s.eventually(func() error {
			for _, command = range s.inbox(region, stream, kind) {
				if fields(command, "subject", "data.attempt") == fmt.Sprint(subject, " ", attempt) {
					return nil
				}
			}
			if attempt > first {
				s.clock.push(time.Second) // through the backoff
			}
			return fmt.Errorf("%s has no attempt %d of %s for %s", region, attempt, kind, subject)
		})
		answer := answerTo(command, cmp.Or(id, fmt.Sprintf("line-%d-%d", at.line, attempt)), at.args[5], strings.Join(at.args[6:], " "))
		s.wrote(s.publish(region, stream, []json.RawMessage{answer}).Cursor)
	}
	return nil
}

// postCommand publishes each line of its input, which is an event but for specversion and source.
func (s *story) postCommand(at step) (refusals []string) {
	for _, line := range at.input {
		e := json.RawMessage(`{"specversion":"1.0","source":"test",` + strings.TrimPrefix(line, "{"))
		receipt, err := s.clients[at.args[0]].Publish(s.t.Context(), at.args[1], []json.RawMessage{e})
		if err != nil {
			refusals = append(refusals, s.refused(err)...)
			continue
		}
		s.wrote(receipt.Cursor)
	}
	return refusals
}

func (s *story) passCommand(at step) []string {
	d, err := time.ParseDuration(at.args[0])
	must(s.t, err)
	s.until(s.clock.Wall().Add(d))
	return nil
}

// distinctCommand counts the events of a type, and the different values of each field among them.
func (s *story) distinctCommand(region string, args []string) []string {
	events := s.raw(region, args[0], client.Query{Types: args[1:2]})
	line := fmt.Sprint("events=", len(events))
	for _, path := range args[2:] {
		line += fmt.Sprintf(" %s=%d", path, len(slices.Compact(sorted(column(events, path)))))
	}
	return []string{line}
}
