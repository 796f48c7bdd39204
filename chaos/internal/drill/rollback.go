package drill

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/workload"
	"replicator/client"
	"replicator/internal/base/alarm"
)

var rollback = Drill{
	Name: "rollback", For: 4 * time.Second,
	Summary: "São Paulo is put back to an older copy of its disk, and takes new writes. It is found out, and rejoins.",
	script: func(ctx context.Context, r *run) error {
		n := r.Node(fleet.SaoPaulo)
		older := n.DataDir + ".copy"
		restart := r.takeDown("the disk of "+n.Name+" is copied", n)
		if err := n.Stop(ctx); err != nil {
			return err
		}
		copied := r.judge.Copy(n.Region)
		if err := errors.Join(os.CopyFS(older, os.DirFS(n.DataDir)), restart(ctx), sleep(ctx, r.For/2)); err != nil {
			return err
		}
		// The rollback can be detected only if a peer holds an event that the copy lacks.
		receipt, err := r.traffic.publish(ctx, n, r.load.Next(n.Region, time.Now(), r.most))
		for _, peer := range r.Peers(n) {
			err = cmp.Or(err, expect(ctx, checker.Durable, func() error {
				_, err := peer.Client.Read(ctx, workload.Stream, client.Query{After: receipt.Cursor, Limit: 1})
				return err
			}))
		}
		if err != nil {
			return err
		}

		away := r.beginAbsence(n.Name+" runs on the older copy, and rejoins", n)
		n.Kill()
		r.judge.RolledBack(copied)
		r.judge.Forked(n.Region)
		if err := errors.Join(os.RemoveAll(n.DataDir), os.Rename(older, n.DataDir), n.Start(ctx)); err != nil {
			return err
		}
		if err := sustain(ctx, r.For/2, alarm.LinkRefused, r.Nodes...); err != nil {
			return err
		}
		if err := r.rejoin(ctx, n); err != nil {
			return err
		}
		return away.end(ctx)
	},
}
