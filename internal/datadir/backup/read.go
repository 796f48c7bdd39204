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

// Read receives a whole stream into an empty staging. The caller installs it.
func Read(r io.Reader, into *datadir.Staging) (datadir.Manifest, error) {
	return read(r, into.ReceiveWhole)
}

// Restore fills the empty data directory of a region from a stream.
func Restore(r io.Reader, cfg config.Region, random func() uint64) (datadir.Restored, error) {
	return datadir.Restore(cfg, random, func(into *datadir.Staging) (datadir.Manifest, error) { return Read(r, into) })
}

// Verify reads a whole stream, and keeps none of it.
func Verify(r io.Reader) (datadir.Manifest, error) {
	return read(r, func(_ datadir.File, data io.Reader) ([]byte, error) { return copySummed(io.Discard, data) })
}

// receiver takes the content of one entry, and returns its SHA-256.
type receiver func(f datadir.File, data io.Reader) (sum []byte, err error)

func copySummed(w io.Writer, data io.Reader) ([]byte, error) {
	hash := sha256.New()
	_, err := io.Copy(io.MultiWriter(w, hash), data)
	return hash.Sum(nil), err
}

type reader struct {
	in      counter
	entries []summed
}

type summed struct {
	name, line string
	offset     int64
}

// read gives each file to receive. They and the manifest are sound only if it returns no error.
func read(r io.Reader, receive receiver) (none datadir.Manifest, _ error) {
	a := &reader{in: counter{r: r}}
	text, err := a.text(manifestName, -1)
	if err != nil {
		return none, err
	}
	var version struct{ Format int }
	if json.Unmarshal(text, &version) == nil && version.Format > formatVersion {
		return none, codec.NewerFormat("the backup's "+manifestName, version.Format, formatVersion)
	}
	var m manifest
	if err := json.Unmarshal(text, &m); err != nil || m.Format != formatVersion {
		return none, &Damage{manifestName, blockSize, "it is not a manifest"}
	}
	for _, f := range m.Files {
		if err := a.entry(f.Name, max(f.Size, 0), receive); err != nil {
			return m.Manifest, err
		}
	}
	return m.Manifest, a.end()
}

// end checks the sums, and that the stream ends after them.
func (a *reader) end() error {
	entries, size := a.entries, 0
	for _, e := range entries {
		size += len(e.line)
	}
	sums, err := a.text(sumsName, int64(size))
	if err != nil {
		return err
	}
	for _, e := range entries {
		if string(sums[:len(e.line)]) != e.line {
			return &Damage{e.name, e.offset, "its sum is not the one in " + sumsName}
		}
		sums = sums[len(e.line):]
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

// text reads the next entry into memory.
func (a *reader) text(name string, size int64) ([]byte, error) {
	var text bytes.Buffer
	err := a.entry(name, size, func(_ datadir.File, data io.Reader) ([]byte, error) { return copySummed(&text, data) })
	return text.Bytes(), err
}

// entry reads the next entry, which must have this name and size. The size is negative
// for the manifest, since nothing announces it.
func (a *reader) entry(name string, size int64, receive receiver) error {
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
	rest := &io.LimitedReader{R: &a.in, N: size}
	sum, err := receive(datadir.File{Name: name, Size: size}, rest)
	if err != nil || rest.N > 0 {
		return a.explain(name, cmp.Or(err, io.ErrUnexpectedEOF))
	}
	a.entries = append(a.entries, summed{name, sumLine(sum, name), at + blockSize})
	return a.zeros(name, padding(size))
}

func (a *reader) zeros(name string, size int64) error {
	at, data := a.in.n, make([]byte, size)
	if _, err := io.ReadFull(&a.in, data); err != nil {
		return a.explain(name, err)
	}
	if rest := bytes.TrimLeft(data, "\x00"); len(rest) > 0 {
		return &Damage{name, at + size - int64(len(rest)), "its padding is not zero"}
	}
	return nil
}

func (a *reader) explain(name string, err error) error {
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
