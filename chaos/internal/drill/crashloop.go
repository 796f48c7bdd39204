package drill

import (
	"context"
	"time"
)

var crashLoop = Drill{
	Name: "crash-loop", For: 10 * time.Second,
	Summary: "Nodes are killed in the middle of their writes and started again, over and over.",
	script: func(ctx context.Context, r *run) error {
		kills := 0
		for left := r.For; left > 0; kills++ {
			n := r.anyNode(r.Nodes)
			dead, alive := r.anyDuration(100*time.Millisecond, 600*time.Millisecond), r.anyDuration(50*time.Millisecond, 1500*time.Millisecond)
			if err := r.crash(ctx, n, dead); err != nil {
				return err
			}
			if err := sleep(ctx, alive); err != nil {
				return err
			}
			left -= dead + alive
		}
		r.figure("kills", "nodes killed", float64(kills), "")
		return nil
	},
}
