package scenario

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"replicator/client"
)

// parseTime reads a time of the clock's first day, or one in RFC 3339.
func (s *story) parseTime(text string) time.Time {
	if !strings.Contains(text, "T") {
		text = today + text + "Z"
	}
	at, err := time.Parse(time.RFC3339Nano, text)
	must(s.t, err)
	return at
}

func short(line string) string { return strings.NewReplacer(today, "", "Z", "", `"`, "").Replace(line) }

// sendCommand publishes its input in one request. A line is "ID TYPE KEY TIME AMOUNT".
func (s *story) sendCommand(at step) []string {
	var list []usage
	for _, line := range at.input {
		words := strings.Fields(line)
		if len(words) != 5 {
			s.t.Fatalf("%q is not ID TYPE KEY TIME AMOUNT", line)
		}
		list = append(list, usage{words[0], words[1], words[2], s.parseTime(words[3]), words[4]})
	}
	s.wrote(s.publish(at.args[0], at.args[1], encode(list...)).Cursor)
	return nil
}

func (s *story) untilCommand(at step) []string {
	s.until(s.parseTime(at.args[0]))
	return nil
}

// awaitCommand waits until a stream has at least so many events in every region.
func (s *story) awaitCommand(at step) []string {
	n, err := strconv.Atoi(at.args[0])
	must(s.t, err)
	s.await(n, at.args[1])
	return nil
}

func (s *story) windowsCommand(region string, args []string) (lines []string) {
	for _, r := range s.windows(region, args[0]) {
		lines = append(lines, short(fmt.Sprintf("%s %s %s", spanOf(r), r.Values, r.State))+map[bool]string{false: " provisional"}[r.Settled])
	}
	return lines
}

// resultsCommand prints the stream of a window rule.
func (s *story) resultsCommand(region string, args []string) (lines []string) {
	for _, e := range s.emitted(region, args[0]) {
		line := fmt.Sprintf("%s %s %s revision %d", e.Type, spanOf(e.Data.WindowResult), e.Data.Values, e.Data.Revision)
		if e.Data.Previous != nil {
			line += fmt.Sprintf(", was %s", e.Data.Previous)
		}
		for _, r := range e.Data.Replaces {
			line += fmt.Sprintf(", replaces%s", spanOf(r))
		}
		lines = append(lines, short(line))
	}
	return lines
}

// waitingCommand waits until a read of a rule blames the regions of the expected output alone.
func (s *story) waitingCommand(at step) (lines []string) {
	s.eventually(func() error {
		page, err := s.clients[at.args[0]].Windows(s.t.Context(), at.args[1], client.WindowsQuery{})
		must(s.t, err)
		lines = []string{fmt.Sprint("waiting for ", page.WaitingFor, ", held by ", page.HeldBy)}
		return unless(lines[0] == strings.Join(at.output, "\n"), "%s", lines[0])
	})
	return lines
}
