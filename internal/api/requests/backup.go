package requests

import (
	"errors"
	"io"

	"replicator/internal/base/problem"
	"replicator/internal/datadir/backup"
	"replicator/internal/journal"
)

// maxBackups bounds the backups under way. Each holds a copy of the bbolt files, and stops trimming.
const maxBackups = 2

// Backup writes an archive of all that the region holds. It calls begin, which
// gives the writer, once there is a snapshot.
func (h *Handler) Backup(begin func(size int64) io.Writer) error {
	defer h.backups.Add(-1)
	underWay := h.backups.Add(1)
	if underWay > maxBackups {
		return problem.New(problem.Busy, "%d backups of %s are under way, which is the limit; try again when one has ended", maxBackups, h.Self.Region)
	}
	s, err := h.Snapshot()
	if err != nil {
		return err
	}
	size, err := backup.Size(s.Manifest)
	if err == nil {
		err = backup.Write(begin(size), s)
	}
	if damage, ok := errors.AsType[*journal.Damage](err); ok {
		h.Stop(damage)
	}
	return errors.Join(err, s.Close())
}
