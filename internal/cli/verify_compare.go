package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"replicator/client"
)

const (
	verifyPoll = 25 * time.Millisecond
	// maxSeenDigests bounds the digests of one series that are remembered during a long wait.
	maxSeenDigests = 100_000
	// published names the series of all published events, beside those of the derived streams.
	published = ""
)

// series is one digest as the servers have shown it over time.
type series struct {
	// seen holds, for each count of events, the digest of each server that was seen there.
	seen map[uint64]map[int]client.Digest
	// agreed is the latest digest that all the servers have shown.
	agreed *client.Digest
}

// compare polls until, for the published events and for each derived stream,
// every server has been seen at one same count. They need not be there at the
// same moment, so traffic can go on.
func (v *verdict) compare(ctx context.Context, clients []*client.Client, deadline time.Time) error {
	all := map[string]*series{published: {}}
	for {
		if err := v.askAll(clients, func(i int, c *client.Client) error { return v.Regions[i].fetch(ctx, c) }); err != nil {
			return err
		}
		for _, r := range v.Regions {
			for name := range r.Derived {
				if all[name] == nil {
					all[name] = &series{}
				}
			}
		}
		var behind []string
		for _, name := range slices.Sorted(maps.Keys(all)) {
			if err := v.record(name, all[name]); err != nil {
				v.Result = "different"
				return err
			}
			if all[name].agreed == nil {
				behind = append(behind, name)
			}
		}
		if len(behind) == 0 {
			v.Result = "equal"
			for name, s := range all {
				for i := range v.Regions {
					v.Regions[i].set(name, *s.agreed)
				}
			}
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the regions were never seen at the same number of settled events%s, so they cannot be compared; check status, or raise --timeout", inStream(behind[0]))
		}
		select {
		case <-time.After(verifyPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// record adds what the servers now show to a series, and fails if two disagree.
func (v *verdict) record(name string, s *series) error {
	if s.seen == nil || len(s.seen) > maxSeenDigests {
		s.seen = map[uint64]map[int]client.Digest{}
	}
	for i, r := range v.Regions {
		now := r.get(name)
		if s.seen[now.Events] == nil {
			s.seen[now.Events] = map[int]client.Digest{}
		}
		for j, other := range s.seen[now.Events] {
			if other != now {
				v.Regions[j].set(name, other)
				return fmt.Errorf("%s and %s have different digests after the same %d events%s; run status on each to see where they part", v.Regions[j].Region, r.Region, now.Events, inStream(name))
			}
		}
		s.seen[now.Events][i] = now
		if len(s.seen[now.Events]) == len(v.Regions) {
			s.agreed = &now
		}
	}
	return nil
}

func inStream(name string) string {
	if name == published {
		return ""
	}
	return " in " + name
}

func (s *serverDigests) fetch(ctx context.Context, c *client.Client) (err error) {
	s.Digest, err = c.Digest(ctx)
	if err != nil {
		return err
	}
	s.Derived, err = c.Digests(ctx)
	// A stream with no events is the same whether or not a region lists it yet.
	maps.DeleteFunc(s.Derived, func(name string, d client.Digest) bool { return d.Events == 0 || name == published })
	return err
}

func (s *serverDigests) get(name string) client.Digest {
	if name == published {
		return s.Digest
	}
	return s.Derived[name]
}

func (s *serverDigests) set(name string, d client.Digest) {
	if name == published {
		s.Digest = d
	} else {
		s.Derived[name] = d
	}
}
