package ingest

import (
	"testing"

	"replicator/internal/journal/batch"
)

func TestACommitTakesFourPeersWorthOfALargePublishAndLittleBesideASmallOne(t *testing.T) {
	for published, want := range map[int]int{0: 4, 1 << 10: 4, 128 << 10: 8, 256 << 10: 16} {
		q := queue{local: []*request{{size: published}}}
		for range 32 {
			q.remote = append(q.remote, &batch.Batch{Raw: make([]byte, 64<<10)})
		}
		if _, remote := q.take(false); len(remote) != want {
			t.Errorf("beside %d bytes, a commit took %d batches of 64 KiB, not %d", published, len(remote), want)
		}
	}
}
