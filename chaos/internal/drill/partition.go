package drill

import (
	"context"
	"time"

	"replicator/chaos/internal/fleet"
	"replicator/internal/base/alarm"
)

var partition = Drill{
	Name: "partition", For: 10 * time.Second,
	Summary: "Frankfurt loses both links, one cut and one silent, and all regions go on taking writes.",
	script: func(ctx context.Context, r *run) error {
		n := r.Node(fleet.Frankfurt)
		healPartition := r.sever("frankfurt is cut from sao-paulo", r.Net.Partition, n, r.Node(fleet.SaoPaulo))
		healBlackHole := r.sever("frankfurt and virginia hear nothing of each other", r.Net.Blackhole, n, r.Node(fleet.Virginia))
		if err := sustain(ctx, r.For, alarm.LinkDown, r.Nodes...); err != nil {
			return err
		}
		healPartition()
		healBlackHole()
		r.note("both links are mended")
		return nil
	},
}
