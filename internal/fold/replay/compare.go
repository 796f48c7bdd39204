package replay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"

	"replicator/internal/base/codec"
	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/joins"
	"replicator/internal/rules"
	"replicator/internal/storage/store"
)

// maxListBytes bounds the differences that one answer lists, over all its rules.
const maxListBytes = 4 << 20

// listing is what an answer may still list: limit differences for each rule, in room bytes.
type listing struct{ limit, room int }

// comparison is the replay of one rule.
type comparison struct {
	Options
	computed
	rule string
	// at is the position of the fold up to which both versions read.
	at      fold.Progress
	list    *listing
	scratch *scratch
	// sorted holds each result of both versions, under its id and then its version.
	sorted *store.Store
	// streams holds what each version has emitted.
	streams [2]*derived.Streams
}

// The versions of a rule.
const (
	present byte = iota
	proposed
)

func (c *comparison) run(ctx context.Context, next *rules.Rules) (result wire.ReplayedRule, err error) {
	result = wire.ReplayedRule{Rule: c.rule, Change: wire.Changed, Differences: []wire.Difference{}}
	c.scratch, err = newScratch(c.Options)
	if err != nil {
		return result, err
	}
	defer func() { err = cmp.Or(err, c.scratch.remove()) }()
	c.sorted, err = c.scratch.open("results")
	if err != nil {
		return result, err
	}
	for _, v := range []struct {
		version        byte
		file, ifAbsent string
		rules          *rules.Rules
		totals         *wire.ReplayTotals
	}{
		{present, "present", wire.Added, c.at.Rules.Rules, &result.Present},
		{proposed, "proposed", wire.Removed, next, &result.Proposed},
	} {
		t, err := c.newTrial(v.file, v.rules)
		if err != nil {
			return result, err
		} else if t.task == nil {
			result.Change = v.ifAbsent
			continue
		}
		c.streams[v.version] = t.Out
		if err := t.compute(ctx); err != nil {
			return result, err
		}
		if err := c.collect(ctx, t, v.version); err != nil {
			return result, err
		}
		*v.totals, result.Cut = t.totals, result.Cut || t.truncated
	}
	err = c.compare(ctx, &result)
	return result, err
}

func (c *comparison) collect(ctx context.Context, t *trial, version byte) error {
	var failed error
	err := t.results(func(id []byte, about wire.Difference, value []byte) bool {
		t.totals.Results++
		var (
			record      codec.Writer
			description []byte
		)
		description, failed = json.Marshal(about)
		record.Bytes(description)
		c.sorted.Put(append(id, version), append(record, value...))
		if failed == nil && c.sorted.Dirty() >= spillBytes {
			failed = c.scratch.spill(c.sorted)
		}
		return failed == nil && ctx.Err() == nil
	})
	return cmp.Or(err, failed, ctx.Err(), c.sorted.Err())
}

func (c *comparison) compare(ctx context.Context, result *wire.ReplayedRule) error {
	var failed error
	c.sorted.Scan(nil, nil, func(key, record []byte) bool {
		id, version := bytes.Clone(key[:len(key)-1]), key[len(key)-1]
		other, paired := c.sorted.Get(append(id, 1-version))
		switch {
		case !paired && version == present:
			result.Removed++
			failed = c.add(result, wire.Removed, record, nil)
		case !paired:
			result.Added++
			failed = c.add(result, wire.Added, nil, record)
		case version == present && !same(record, other):
			result.Changed++
			failed = c.add(result, wire.Changed, record, other)
		}
		return failed == nil && ctx.Err() == nil
	})
	return cmp.Or(failed, ctx.Err(), c.sorted.Err())
}

func split(record []byte) (about, value []byte) {
	r := codec.NewReader(record)
	return r.Bytes(), r.Rest()
}

// same reports whether two records of one result say the same, in whatever order of fields.
func same(a, b []byte) bool {
	about, a := split(a)
	_, b = split(b)
	var d wire.Difference
	// An event of a join is the events that it names, and those are in its id.
	if bytes.Equal(a, b) || json.Unmarshal(about, &d) == nil && d.Type != "" {
		return true
	}
	parse := func(data []byte) (v any, err error) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		err = decoder.Decode(&v)
		return v, err
	}
	x, errX := parse(a)
	y, errY := parse(b)
	return errors.Join(errX, errY) == nil && reflect.DeepEqual(x, y)
}

func (c *comparison) add(result *wire.ReplayedRule, change string, before, after []byte) error {
	if len(result.Differences) == c.list.limit || c.list.room <= 0 {
		return nil
	}
	var d wire.Difference
	aboutBefore, before := split(before)
	about, after := split(after)
	if change == wire.Removed {
		about = aboutBefore
	}
	errAbout := json.Unmarshal(about, &d)
	before, errBefore := c.whole(present, before)
	after, errAfter := c.whole(proposed, after)
	c.list.room -= len(about) + len(before) + len(after)
	d.Change, d.Present, d.Proposed = change, bytes.Clone(before), bytes.Clone(after)
	result.Differences = append(result.Differences, d)
	return errors.Join(errAbout, errBefore, errAfter)
}

// whole adds the large events that a result of a join refers to. Other results refer to none.
func (c *comparison) whole(version byte, value []byte) ([]byte, error) {
	if len(value) == 0 {
		return value, nil
	}
	return c.streams[version].Whole(joins.Stream(c.name), value)
}
