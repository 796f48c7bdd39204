package bench

import (
	"context"
	"fmt"

	"replicator/client"
)

const (
	maxKeys    = 1 << 30
	keyedRules = "streams: {" + usageStream + ": {conflicts: {policy: last-writer-wins}}}"
)

// keyed is throughput on a keyed stream. The peer keeps no keys, so it has less to do.
var keyed = workload{
	name: "keyed", events: 1_000_000, headline: "events_per_sec", rules: keyedRules, peerArgs: floodPeer,
	drive: func(ctx context.Context, m mesh, o Options) (Figures, error) {
		figures, err := flood(ctx, m, o, o.key, m.awaitSettled)
		if err != nil {
			return nil, err
		}
		return figures, together(ctx, len(m), func(ctx context.Context, i int) error {
			return m[i].readKey(ctx, o.key(o.Events-1), true)
		})
	},
}

// key returns the key of event n. An odd multiplier keeps the keys distinct and
// scatters them, since keys that arrive sorted would flatter the store.
func (o Options) key(n int) string { return fmt.Sprintf("%08x", uint32(n%o.Keys)*2654435761) }

// readKey fails unless a key exists, and is settled or not as expected.
func (r *region) readKey(ctx context.Context, key string, settled bool) error {
	got, err := r.client.Key(ctx, usageStream, key, client.KeyQuery{})
	if err == nil && got.Settled != settled {
		err = fmt.Errorf("%s gave key %s with settled: %t", r.name, key, got.Settled)
	}
	return err
}
