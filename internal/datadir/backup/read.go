package backup

import (
	"archive/tar"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"replicator/internal/base/codec"
	"replicator/internal/config"
	"replicator/internal/datadir"
)

// Damage reports a stream that is not what Write wrote.
type Damage struct {
	// Name is the entry that is wrong, and Offset a place in the whole stream.
	Name   string
	Offset int64
	Cause  string
}

func (d *Damage) Error() string {
	return fmt.Sprintf("the backup is damaged in %.100s, at offset %d: %s", d.Name, d.Offset, d.Cause)
}

// Reader has read a stream's manifest, which is not proved sound until Files has returned.
type Reader struct {
	datadir.Manifest
	in      counter
	entries []summed
}

type summed struct {
	name, line string
	offset     int64
}

// Read empties a staging, and receives a whole stream into it. The caller installs it.
func Read(r io.Reader, into *datadir.Staging) (datadir.Manifest, error) {
	a, err := NewReader(r)
	if err != nil {
		return datadir.Manifest{}, err
	}
	if err := into.Reset(); err != nil {
		return datadir.Manifest{}, err
	}
	return a.Manifest, a.Files(func(name string, data io.Reader) error { return into.Receive(name, 0, data) })
}

// Restore fills the empty data directory of a region from a stream.
func Restore(r io.Reader, cfg config.Region, random func() uint64) (datadir.Restored, error) {
	return datadir.Restore(cfg, random, func(into *datadir.Staging) (datadir.Manifest, error) {
		a, err := NewReader(r)
		if err != nil {
			return datadir.Manifest{}, err
		}
		return a.Manifest, a.Files(func(name string, data io.Reader) error { return into.Receive(name, 0, data) })
	})
}

// Verify reads a whole stream, and keeps none of it.
func Verify(r io.Reader) (datadir.Manifest, error) {
	a, err := NewReader(r)
	if err != nil {
		return datadir.Manifest{}, err
	}
	return a.Manifest, a.Files(func(string, io.Reader) error { return nil })
}

// NewReader reads as far as the manifest.
func NewReader(r io.Reader) (*Reader, error) {
	a := &Reader{in: counter{r: r}}
	var text bytes.Buffer
	if err := a.entry(manifestName, -1, func(data io.Reader) error {
		_, err := text.ReadFrom(data)
		return err
	}); err != nil {
		return nil, err
	}
	var version struct{ Format int }
	if json.Unmarshal(text.Bytes(), &version) == nil && version.Format > formatVersion {
		return nil, codec.NewerFormat("the backup's "+manifestName, version.Format, formatVersion)
	}
	var m manifest
	if err := json.Unmarshal(text.Bytes(), &m); err != nil || m.Format != formatVersion {
		return nil, &Damage{manifestName, blockSize, "it is not a manifest"}
	}
	a.Manifest = m.Manifest
	return a, nil
}

// Files gives each file to receive, and then checks the sums and the stream's end.
func (a *Reader) Files(receive func(name string, data io.Reader) error) error {
	for _, f := range a.Manifest.Files {
		if err := a.entry(f.Name, max(f.Size, 0), func(data io.Reader) error { return receive(f.Name, data) }); err != nil {
			return err
		}
	}
	entries, size := a.entries, 0
	for _, e := range entries {
		size += len(e.line)
	}
	var sums strings.Builder
	if err := a.entry(sumsName, int64(size), func(data io.Reader) error {
		_, err := io.Copy(&sums, data)
		return err
	}); err != nil {
		return err
	}
	for rest := sums.String(); len(entries) > 0; entries = entries[1:] {
		var same bool
		rest, same = strings.CutPrefix(rest, entries[0].line)
		if !same {
			return &Damage{entries[0].name, entries[0].offset, "its sum is not the one in " + sumsName}
		}
	}
	if err := a.zeros("its end", 2*blockSize); err != nil {
		return err
	}
	if n, err := io.CopyN(io.Discard, &a.in, 1); n > 0 {
		return &Damage{"its end", a.in.n - 1, "other bytes follow"}
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// entry reads the next entry. Its size is negative for the manifest, which no other announces.
func (a *Reader) entry(name string, size int64, receive func(io.Reader) error) error {
	at, block := a.in.n, make([]byte, blockSize)
	n, err := io.ReadFull(&a.in, block)
	if at == 0 && n > 0 && !strings.HasPrefix(manifestName, string(block[:min(n, len(manifestName))])) {
		return &Damage{name, 0, "this is not the start of a backup; if the file is compressed, unpack it first"}
	} else if err != nil {
		return a.explain(name, err)
	}
	if size < 0 {
		h, err := tar.NewReader(bytes.NewReader(block)).Next()
		if err != nil || h.Size > maxManifest {
			return &Damage{name, at, "its header is wrong"}
		}
		size = h.Size
	}
	if want, err := header(name, size); err != nil || want != string(block) {
		return &Damage{cmp.Or(name, manifestName), at, "its header is not the one that " + manifestName + " announces"}
	}
	hash, rest := sha256.New(), &io.LimitedReader{R: &a.in, N: size}
	if err := receive(io.TeeReader(rest, hash)); err != nil {
		return a.explain(name, err)
	}
	if _, err := io.CopyN(hash, rest, rest.N); err != nil {
		return a.explain(name, err)
	}
	a.entries = append(a.entries, summed{name, sumLine(hash.Sum(nil), name), at + blockSize})
	return a.zeros(name, padding(size))
}

func (a *Reader) zeros(name string, size int64) error {
	at, data := a.in.n, make([]byte, size)
	if _, err := io.ReadFull(&a.in, data); err != nil {
		return a.explain(name, err)
	}
	if rest := bytes.TrimLeft(data, "\x00"); len(rest) > 0 {
		return &Damage{name, at + size - int64(len(rest)), "its padding is not zero"}
	}
	return nil
}

func (a *Reader) explain(name string, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return &Damage{name, a.in.n, "it is cut short"}
	}
	return err
}

type counter struct {
	r io.Reader
	n int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.n += int64(n)
	return n, err
}
