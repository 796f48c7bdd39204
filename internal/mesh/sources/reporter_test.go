package sources

import (
	"context"
	"errors"
	"maps"
	"testing"
	"time"
)

type log struct {
	records []Frontier
	fail    error
}

func (l *log) write(_ context.Context, record []byte) error {
	frontier, err := ReadFrontier(record)
	l.records = append(l.records, frontier)
	return errors.Join(err, l.fail)
}

// want reports twice, and requires the given records of that.
func (l *log) want(t *testing.T, r *Reporter, want ...Frontier) {
	t.Helper()
	l.records = nil
	if err := errors.Join(r.Report(t.Context()), r.Report(t.Context())); !errors.Is(err, l.fail) || len(l.records) != len(want) {
		t.Fatalf("wrote %v, with %v; want %v", l.records, err, want)
	}
	for i := range want {
		if !maps.Equal(l.records[i], want[i]) {
			t.Fatalf("wrote %v; want %v", l.records, want)
		}
	}
}

func TestAStreamStandsAtItsSlowestSource(t *testing.T) {
	var l log
	r := NewReporter([]string{"a", "b", "a"}, nil, l.write)
	l.want(t, r, Frontier{"a": 0, "b": 0})
	r.CaughtUp(0, time.Unix(0, 9))
	l.want(t, r)
	r.CaughtUp(2, time.Unix(0, 5))
	l.want(t, r, Frontier{"a": 5, "b": 0})
	r.CaughtUp(2, time.Unix(0, 3)) // the clock was set back
	l.want(t, r)

	r.CaughtUp(1, time.Unix(0, 7))
	l.fail = errors.New("the disk is full")
	l.want(t, r, Frontier{"a": 5, "b": 7}, Frontier{"a": 5, "b": 7})
	l.fail = nil
	l.want(t, r, Frontier{"a": 5, "b": 7})
}

func TestAfterAStartOnlyAChangedFrontierIsWritten(t *testing.T) {
	var l log
	l.want(t, NewReporter(nil, nil, l.write))
	l.want(t, NewReporter([]string{"a"}, Frontier{"a": 5}, l.write))
	l.want(t, NewReporter([]string{"a", "c"}, Frontier{"a": 5, "b": 6}, l.write), Frontier{"a": 5, "c": 0})
	l.want(t, NewReporter(nil, Frontier{"a": 5}, l.write), Frontier{})
}

func TestDamagedFrontiersAreRefused(t *testing.T) {
	data := Frontier{"a": 5}.Encode()
	for n := range data {
		if _, err := ReadFrontier(data[:n]); err == nil {
			t.Errorf("%d of %d bytes decode", n, len(data))
		}
	}
}
