package scenario

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

const keptDir = "testdata/kept"

// keptArchives returns one archive for each release. It holds:
//
//	a/            the data directory of a region that has met every kind of record
//	earlier/      its bbolt files from before most of the journal
//	backup.tar    its backup
//	answers.json  what it answered
//	cluster/      the data directories of a region of three nodes
func keptArchives(t *testing.T) []string {
	archives, err := filepath.Glob(filepath.Join(keptDir, "*.tar.gz"))
	must(t, errors.Join(err, unless(len(archives) > 0, "no data directory is kept")))
	return archives
}

// pack leaves out the scratch files, and all that tells of the machine.
func pack(t *testing.T, root string) []byte {
	var packed bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	must(t, err)
	w, files := tar.NewWriter(zipped), os.DirFS(root)
	must(t, fs.WalkDir(files, ".", func(name string, e fs.DirEntry, err error) error {
		if scratch, _ := filepath.Match("unsettled-*", filepath.Base(name)); err != nil || e.IsDir() || scratch {
			return err
		}
		data, err := fs.ReadFile(files, name)
		must(t, errors.Join(err, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(data)), Mode: 0o600})))
		_, err = w.Write(data)
		return err
	}))
	must(t, errors.Join(w.Close(), zipped.Close()))
	return packed.Bytes()
}

func unpack(t *testing.T, path string) string {
	f, err := os.Open(path)
	must(t, err)
	defer f.Close()
	unzipped, err := gzip.NewReader(f)
	must(t, err)
	root, err := os.OpenRoot(t.TempDir())
	must(t, err)
	defer root.Close()
	for r := tar.NewReader(unzipped); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return root.Name()
		}
		must(t, err)
		if h.Typeflag == tar.TypeReg {
			data, err := io.ReadAll(r)
			must(t, errors.Join(err, root.MkdirAll(filepath.Dir(h.Name), 0o700), root.WriteFile(h.Name, data, 0o600)))
		}
	}
}
