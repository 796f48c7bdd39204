package metrics

import (
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"replicator/internal/storage/disk"
)

func newFsyncs() *prometheus.HistogramVec {
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: prefix + "fsync_duration_seconds", Help: "How long the disk took to make a write to the journal or the Raft log durable.",
		Buckets: []float64{.00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 30},
	}, []string{"log"})
}

// Timed returns a file system that times the fsyncs that a publish waits for.
func (n *Node) Timed(fs disk.FS) disk.FS { return timedFS{fs, n.fsyncs} }

type timedFS struct {
	disk.FS
	fsyncs *prometheus.HistogramVec
}

// Open returns a file whose fsyncs are timed. Create needs no timing, since both logs reopen a segment to append to it.
func (fs timedFS) Open(path string) (disk.File, error) {
	file, err := fs.FS.Open(path)
	if log := filepath.Base(filepath.Dir(path)); err == nil && (log == "journal" || log == "raft") {
		return timedFile{file, fs.fsyncs.WithLabelValues(log)}, nil
	}
	return file, err
}

type timedFile struct {
	disk.File
	fsyncs prometheus.Observer
}

func (f timedFile) Sync() error {
	began := time.Now()
	err := f.File.Sync()
	f.fsyncs.Observe(time.Since(began).Seconds())
	return err
}
