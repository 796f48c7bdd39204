package api

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"replicator/internal/base/problem"
	"replicator/internal/base/units"
	"replicator/internal/feed"
	"replicator/internal/feed/await"
)

// query reads parameters, of which an empty one counts as absent. The first
// that is malformed stays in err, so a route reads them all and checks once.
type query struct {
	values url.Values
	err    error
}

func parseQuery(raw string, known []string) (*query, error) {
	if raw == "" {
		return &query{}, nil
	}
	values, err := url.ParseQuery(raw)
	if err != nil {
		return nil, problem.New(problem.Invalid, "the query is malformed: %v; percent-encode its values", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if len(known) == 0 {
			return nil, problem.New(problem.Invalid, "unknown query parameter %.80q; this call takes none", name)
		}
		if !slices.Contains(known, name) {
			return nil, problem.New(problem.Invalid, "unknown query parameter %.80q; this call takes %s", name, strings.Join(known, ", "))
		}
	}
	return &query{values: values}, nil
}

func (q *query) reject(name, format string, args ...any) {
	if q.err == nil {
		q.err = problem.New(problem.Invalid, "query parameter "+name+": "+format, args...)
	}
}

func (q *query) text(name string) string {
	if len(q.values[name]) > 1 {
		q.reject(name, "it is given %d times; give it once", len(q.values[name]))
	}
	return q.values.Get(name)
}

// choice returns one of the options, of which the first is the default.
func (q *query) choice(name string, options ...string) string {
	value := q.text(name)
	if slices.Contains(options, value) {
		return value
	}
	if value != "" {
		q.reject(name, "%.80q is not known; use one of %s", value, strings.Join(options, ", "))
	}
	return options[0]
}

// list reads values that are separated by commas, or given one by one.
func (q *query) list(name string) (items []string) {
	for _, value := range q.values[name] {
		if value == "" {
			continue
		}
		for item := range strings.SplitSeq(value, ",") {
			item = strings.TrimSpace(item)
			if item == "" {
				q.reject(name, "%.80q has an empty item; write it like a,b", value)
			}
			items = append(items, item)
		}
	}
	return items
}

// limit returns the size of a page, or 0 for the default.
func (q *query) limit() int {
	value := q.text("limit")
	n, err := strconv.Atoi(value)
	if value != "" && (err != nil || n < 1 || n > feed.MaxLimit) {
		q.reject("limit", "%.80q is not a whole number from 1 to %d", value, feed.MaxLimit)
	}
	return n
}

func (q *query) shard() (shard, shards int) {
	value := q.text("shard")
	if value == "" {
		return 0, 0
	}
	left, right, _ := strings.Cut(value, "/")
	shard, errLeft := strconv.Atoi(left)
	shards, errRight := strconv.Atoi(right)
	if errLeft != nil || errRight != nil || shard < 0 || shard >= shards || shards > maxShards {
		q.reject("shard", "%.80q is not I/N with I from 0 to N-1 and N at most %d; the first of four is 0/4", value, maxShards)
	}
	return shard, shards
}

func (q *query) duration(name string) time.Duration {
	value := q.text(name)
	if value == "" {
		return 0
	}
	d, err := units.ParseDuration(value)
	if err != nil {
		q.reject(name, "%v", err)
	} else if d > maxWait {
		q.reject(name, "%q is too long; the most is %s", value, units.FormatDuration(maxWait))
	}
	return d
}

func (q *query) dryRun() bool {
	if q.values.Has("dry_run") && q.text("dry_run") == "" {
		// Taking it for absent would do what the caller meant only to try.
		q.reject("dry_run", "it has no value; write dry_run=true")
	}
	return q.choice("dry_run", "false", "true") == "true"
}

func (q *query) after() await.After {
	after := await.After{Cursor: q.text("after"), Timeout: q.duration("timeout")}
	if q.text("timeout") != "" {
		// To the region, 0 means the default; to the user, it means not waiting.
		after.Timeout = max(after.Timeout, time.Nanosecond)
	}
	return after
}
