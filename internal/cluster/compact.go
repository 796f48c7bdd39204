package cluster

import (
	"cmp"
	"time"

	"github.com/hashicorp/raft"
)

const (
	// keptLog is the log that stays for nodes that lag. One that lags by more needs a copy.
	keptLog = 128 << 20
	// While a copy is sent, and for copyGrace after, the log may be copyRoom times as long.
	copyRoom  = 8
	copyGrace = time.Minute
)

// logToKeep returns keptLog, or less on a small disk, which a log that is never cut would fill for good.
func logToKeep(opts Options) (int64, error) {
	_, size, err := opts.FS.Space(opts.Config.DataDir)
	if opts.Config.MaxDisk > 0 {
		size = min(size, opts.Config.MaxDisk)
	}
	return cmp.Or(opts.KeepLog, min(keptLog, size/128)), err
}

// compact bounds the log in bytes, where Raft would count entries.
func (n *Node) compact(r *raft.Raft) {
	keep := n.keepLog
	if at := n.copiedAt.Load(); n.copying.Load() > 0 || at != nil && time.Since(*at) < copyGrace {
		keep *= copyRoom
	}
	if n.log.Size() <= keep+keep/4 || n.participant.Load() == nil {
		return
	}
	c := r.ReloadableConfig()
	c.TrailingLogs = max(1, n.log.Within(keep))
	if err := r.ReloadConfig(c); err == nil {
		_ = n.outcome(n.life, r.Snapshot()) // the next call tries again
	}
}
