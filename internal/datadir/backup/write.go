// Package backup turns a snapshot into one stream, and back. The stream is a plain
// tar: a manifest, the snapshot's files, and last the SHA-256 sums of all these. A
// stream that is truncated, or has any byte changed, is refused. Memory use does not
// follow the size of the files.
package backup

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"replicator/internal/datadir"
)

const (
	formatVersion = 1
	manifestName  = "manifest.json"
	// sumsName has the format of sha256sum, so that an unpacked archive can be checked with that.
	sumsName = "SHA256SUMS"

	maxManifest = 16 << 20
	blockSize   = 512
)

type manifest struct {
	Format int `json:"format"`
	datadir.Manifest
}

// Write streams a snapshot, and meanwhile verifies its files. If they are damaged it
// leaves out the sums, so that no reader takes what it has written.
func Write(w io.Writer, s *datadir.Snapshot) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var verifying sync.WaitGroup
	var damage error
	verifying.Go(func() { damage = s.Verify(ctx) })

	out := writer{w: w}
	err := out.files(s)
	if err != nil {
		cancel()
	}
	verifying.Wait()
	if err != nil || damage != nil {
		return cmp.Or(err, damage)
	}
	sums := out.sums.String()
	if err := out.entry(sumsName, int64(len(sums)), strings.NewReader(sums)); err != nil {
		return err
	}
	_, err = w.Write(make([]byte, 2*blockSize))
	return err
}

// Size returns how many bytes Write gives for a snapshot.
func Size(m datadir.Manifest) (int64, error) {
	text, err := json.Marshal(manifest{formatVersion, m})
	size, sums := int64(2*blockSize), int64(0)
	for _, f := range append([]datadir.File{{Name: manifestName, Size: int64(len(text))}}, m.Files...) {
		size += blockSize + f.Size + padding(f.Size)
		sums += int64(len(sumLine(make([]byte, sha256.Size), f.Name)))
	}
	return size + blockSize + sums + padding(sums), err
}

type writer struct {
	w    io.Writer
	sums strings.Builder
}

func (w *writer) files(s *datadir.Snapshot) error {
	text, err := json.Marshal(manifest{formatVersion, s.Manifest})
	if err != nil {
		return err
	}
	if err := w.entry(manifestName, int64(len(text)), strings.NewReader(string(text))); err != nil {
		return err
	}
	for _, f := range s.Files {
		data, err := s.Open(f.Name, 0)
		if err != nil {
			return err
		}
		if err := errors.Join(w.entry(f.Name, f.Size, data), data.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) entry(name string, size int64, data io.Reader) error {
	head, err := header(name, size)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(w.w, head); err != nil {
		return err
	}
	hash := sha256.New()
	if n, err := io.CopyN(io.MultiWriter(w.w, hash), data, size); errors.Is(err, io.EOF) {
		return fmt.Errorf("%s is cut short, at %d of %d bytes", name, n, size)
	} else if err != nil {
		return err
	}
	w.sums.WriteString(sumLine(hash.Sum(nil), name))
	_, err = w.w.Write(make([]byte, padding(size)))
	return err
}

// header returns the tar header of an entry. It depends on the name and the size alone, so a reader can compare it byte for byte.
func header(name string, size int64) (string, error) {
	var block strings.Builder
	err := tar.NewWriter(&block).WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o600, Format: tar.FormatGNU})
	return block.String(), err
}

func padding(size int64) int64 { return -size & (blockSize - 1) }

func sumLine(sum []byte, name string) string { return fmt.Sprintf("%x  %s\n", sum, name) }
