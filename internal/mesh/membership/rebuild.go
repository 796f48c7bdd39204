package membership

import "replicator/internal/base/member"

// AwaitedInRebuild is Awaited for a fold that is being rebuilt from the journal, and so
// passes again through changes of members that were complete long ago.
func (l *Live) AwaitedInRebuild(r *Roster) member.Set {
	if l.self.Epoch > r.Epoch {
		// Everything up to this member's admission had settled in the snapshot that it began with.
		return nil
	}
	return l.Awaited(r)
}
