package journal

import (
	"encoding/binary"
	"maps"
	"path/filepath"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/journal/batch"
	"replicator/internal/storage/disk"
)

// A segment's header, an index file, the base file and the cuts file are each a record: eight
// bytes that say which, the format version, the fields, and a checksum.
const (
	formatVersion = 1

	segmentMagic = "REPL-LOG"
	indexMagic   = "REPL-IDX"
	baseMagic    = "REPL-BAS"
	cutsMagic    = "REPL-CUT"

	segmentHeaderSize = 8 + 1 + 8 + 8 + 4
)

func encodeRecord(magic string, fields func(*codec.Writer)) []byte {
	w := codec.Writer(magic)
	w.Uint(formatVersion)
	fields(&w)
	return binary.BigEndian.AppendUint32(w, checksum(w))
}

func decodeRecord(path string, data []byte, magic string, fields func(*codec.Reader)) error {
	end := len(data) - 4
	if end < len(magic) || string(data[:len(magic)]) != magic || checksum(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return &Damage{path, 0, "the checksum is wrong"}
	}
	r := codec.NewReader(data[len(magic):end])
	if v := r.Uint(); v != formatVersion {
		return codec.NewerFormat(path, v, formatVersion)
	}
	fields(r)
	if r.Close() != nil {
		return &Damage{path, 0, "the fields are malformed"}
	}
	return nil
}

func encodeSegmentHeader(id, salt uint64) []byte {
	return encodeRecord(segmentMagic, func(w *codec.Writer) { w.Fixed(id); w.Fixed(salt) })
}

func decodeSegmentHeader(path string, id uint64, data []byte) (salt uint64, err error) {
	err = decodeRecord(path, data[:min(len(data), segmentHeaderSize)], segmentMagic, func(r *codec.Reader) {
		if r.Fixed() != id {
			r.Fail()
		}
		salt = r.Fixed()
	})
	return salt, err
}

func (j *Journal) writeIndex(s *segment) error {
	return disk.WriteFile(j.opts.FS, j.path(s.id, indexSuffix), encodeRecord(indexMagic, func(w *codec.Writer) {
		w.Fixed(s.id)
		w.Fixed(s.salt)
		s.heads.Write(w)
		s.open.last.write(w)
		w.Len(len(s.open.blocks))
		for _, b := range s.open.blocks {
			w.Int(b.to - b.from)
			w.Clock(b.clock)
			for _, word := range b.streams {
				w.Uint(word)
			}
		}
	}))
}

// readIndex returns a closed segment as its index file describes it.
func (j *Journal) readIndex(id uint64) (*segment, index, error) {
	path := j.path(id, indexSuffix)
	data, err := disk.ReadFile(j.opts.FS, path)
	if err != nil {
		return nil, index{}, err
	}
	s, ix := &segment{id: id, size: segmentHeaderSize}, index{}
	err = decodeRecord(path, data, indexMagic, func(r *codec.Reader) {
		if r.Fixed() != id {
			r.Fail()
		}
		s.salt, s.heads, ix.last = r.Fixed(), batch.ReadHeads(r), readStreamClocks(r)
		for range r.Len() {
			b := block{from: s.size, to: s.size + r.Int()}
			b.clock, b.streams = r.Clock(), streamFilter{r.Uint(), r.Uint(), r.Uint(), r.Uint()}
			ix.blocks, s.size = append(ix.blocks, b), b.to
		}
	})
	s.clock = s.heads.Clock()
	for stream := range ix.last {
		s.streams.add(stream)
	}
	return s, ix, err
}

// base sums up all that has been trimmed.
type base struct {
	// next is the first segment that is kept.
	next  uint64
	heads batch.Heads
	last  streamClocks
}

func (j *Journal) basePath() string { return filepath.Join(j.opts.Dir, "base") }

func (j *Journal) writeBase(b base) error {
	return disk.WriteFile(j.opts.FS, j.basePath(), encodeRecord(baseMagic, func(w *codec.Writer) {
		w.Uint(b.next)
		b.heads.Write(w)
		b.last.write(w)
	}))
}

func (j *Journal) readBase() (b base, err error) {
	data, err := disk.ReadFile(j.opts.FS, j.basePath())
	if err != nil {
		return b, err
	}
	err = decodeRecord(j.basePath(), data, baseMagic, func(r *codec.Reader) {
		b = base{r.Uint(), batch.ReadHeads(r), readStreamClocks(r)}
	})
	return b, err
}

func (s streamClocks) write(w *codec.Writer) {
	w.Len(len(s))
	for _, name := range slices.Sorted(maps.Keys(s)) {
		w.Text(name)
		w.Clock(s[name])
	}
}

func readStreamClocks(r *codec.Reader) streamClocks {
	s := streamClocks{}
	for range r.Len() {
		name := r.Name()
		s[name] = r.Clock()
	}
	return s
}
