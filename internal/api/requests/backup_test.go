package requests

import (
	"io"
	"log/slog"
	"testing"

	"replicator/internal/base/problem"
	"replicator/internal/config"
	"replicator/internal/region"
)

func TestAThirdBackupAtATimeIsRefused(t *testing.T) {
	opened, err := region.Open(config.Region{Name: "a", DataDir: t.TempDir()}, region.Seams{}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	r := New(opened)
	var begun, refused int
	var nest func(int64) io.Writer
	nest = func(int64) io.Writer {
		begun++
		if begun > 10 {
			t.Fatal("no backup is refused")
		}
		if err := r.Backup(nest); err != nil && problem.KindOf(err) == problem.Busy {
			refused++
		} else if err != nil {
			t.Error(err)
		}
		return io.Discard
	}
	for range 2 {
		if err := r.Backup(nest); err != nil {
			t.Fatal(err)
		}
	}
	if begun != 4 || refused != 2 {
		t.Errorf("in two rounds %d backups began and %d were refused, want 4 and 2", begun, refused)
	}
}
