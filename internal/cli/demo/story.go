package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"replicator/client"
	"replicator/internal/node/localmesh"
)

const pollPeriod = 50 * time.Millisecond

// story is what the chapters share.
type story struct {
	out     io.Writer
	mesh    *localmesh.Mesh
	clients map[string]*client.Client
	checks  int
	// placed counts the distinct orders so far, which are numbered from 0.
	placed int
}

func (s *story) say(format string, args ...any) { fmt.Fprintf(s.out, "   "+format+"\n", args...) }

// check prints a claim if it is true, and otherwise returns it as an error.
func (s *story) check(holds bool, format string, args ...any) error {
	claim := fmt.Sprintf(format, args...)
	if !holds {
		return fmt.Errorf("check failed: %s", claim)
	}
	s.checks++
	s.say("ok: %s", claim)
	return nil
}

// await polls until a claim holds, and then prints it as checked.
func (s *story) await(ctx context.Context, holds func() (bool, error), format string, args ...any) error {
	for {
		ok, err := holds()
		if ok && err == nil {
			return s.check(ok, format, args...)
		}
		if err == nil {
			select {
			case <-time.After(pollPeriod):
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		return fmt.Errorf("waiting until %s: %w", fmt.Sprintf(format, args...), err)
	}
}

// digests returns the digest of each region, in the order of regions.
func (s *story) digests(ctx context.Context) ([]client.Digest, error) {
	all := make([]client.Digest, len(regions))
	for i, region := range regions {
		var err error
		all[i], err = s.clients[region].Digest(ctx)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// readAll decodes a stream to its end, and leaves q there.
func readAll[T any](ctx context.Context, c *client.Client, stream string, q *client.Query) ([]T, error) {
	var all []T
	for {
		page, err := c.Read(ctx, stream, *q)
		if err != nil || len(page.Events) == 0 {
			return all, err
		}
		for _, text := range page.Events {
			var event T
			if err := json.Unmarshal(text, &event); err != nil {
				return nil, err
			}
			all = append(all, event)
		}
		q.Cursor, q.After = page.Cursor, ""
	}
}
