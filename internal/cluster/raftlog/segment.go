package raftlog

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/hashicorp/raft"

	"replicator/internal/storage/disk"
)

// A segment begins with how many of its bytes are known to be durable, and a checksum
// of that. The number is written after each fsync, so a bad record below it is damage,
// and one above it a torn write. A record is its checksum, size, term, type and data.
const (
	segmentHeader = 8 + 4
	recordHeader  = 4 + 4 + 8 + 1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type segment struct {
	path string
	file disk.File
	// first is the index of the first record, and ends holds the offset after each.
	first uint64
	ends  []int64
}

func (s *segment) next() uint64 { return s.first + uint64(len(s.ends)) }

func (s *segment) offset(index uint64) int64 {
	if index == s.first {
		return segmentHeader
	}
	return s.ends[index-s.first-1]
}

func (s *segment) size() int64 { return s.offset(s.next()) }

func damage(path string, offset int64) error {
	return fmt.Errorf("the Raft log is damaged in %s at offset %d; empty this node's data directory and start it again, and it copies the region from the other nodes", path, offset)
}

func encodeHeader(durable int64) []byte {
	b := binary.BigEndian.AppendUint64(nil, uint64(durable))
	return binary.BigEndian.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

// The checksum starts from the index, so a record is sound only in its own place.
func checksum(index uint64, record []byte) uint32 {
	return crc32.Update(uint32(index), castagnoli, record[4:])
}

func appendRecord(b []byte, l *raft.Log) []byte {
	at := len(b)
	b = binary.BigEndian.AppendUint32(append(b, 0, 0, 0, 0), uint32(len(l.Data)))
	b = append(append(binary.BigEndian.AppendUint64(b, l.Term), byte(l.Type)), l.Data...)
	binary.BigEndian.PutUint32(b[at:], checksum(l.Index, b[at:]))
	return b
}

// decodeRecord reads the record at the start of b.
func decodeRecord(b []byte, index uint64) (_ raft.Log, sound bool) {
	if len(b) < recordHeader {
		return raft.Log{}, false
	}
	end := recordHeader + int64(binary.BigEndian.Uint32(b[4:]))
	if end > int64(len(b)) || checksum(index, b[:end]) != binary.BigEndian.Uint32(b) {
		return raft.Log{}, false
	}
	return raft.Log{Index: index, Term: binary.BigEndian.Uint64(b[8:]), Type: raft.LogType(b[16]), Data: b[recordHeader:end]}, true
}

// load checks every record, and truncates a torn write.
func (s *segment) load(fs disk.FS) error {
	data, err := disk.ReadFile(fs, s.path)
	if err != nil {
		return err
	}
	if len(data) < segmentHeader || crc32.Checksum(data[:8], castagnoli) != binary.BigEndian.Uint32(data[8:]) {
		return damage(s.path, 0)
	}
	for {
		l, sound := decodeRecord(data[s.size():], s.next())
		if !sound {
			break
		}
		s.ends = append(s.ends, s.size()+recordHeader+int64(len(l.Data)))
	}
	durable := int64(binary.BigEndian.Uint64(data))
	if s.size() < durable {
		return damage(s.path, s.size())
	}
	// The records past that may have failed to sync. Linux then keeps their pages readable,
	// and no later fsync writes them, unless they are written again.
	if _, err := s.file.WriteAt(data[durable:s.size()], durable); err != nil {
		return err
	}
	if err := s.file.Truncate(s.size()); err != nil {
		return err
	}
	return s.sync(s.size())
}

func (s *segment) read(index uint64) (raft.Log, error) {
	from := s.offset(index)
	b := make([]byte, s.offset(index+1)-from)
	if _, err := s.file.ReadAt(b, from); err != nil {
		return raft.Log{}, fmt.Errorf("read %s at offset %d: %w", s.path, from, err)
	}
	l, sound := decodeRecord(b, index)
	if !sound {
		return l, damage(s.path, from)
	}
	return l, nil
}

func (s *segment) sync(size int64) error {
	if err := s.file.Sync(); err != nil {
		return err
	}
	_, err := s.file.WriteAt(encodeHeader(size), 0)
	return err
}

// truncate drops the records from an index on. The header goes first, or a crash would look like damage.
func (s *segment) truncate(index uint64) error {
	s.ends = s.ends[:index-s.first]
	if err := s.sync(s.size()); err != nil {
		return err
	}
	if err := s.file.Sync(); err != nil {
		return err
	}
	if err := s.file.Truncate(s.size()); err != nil {
		return err
	}
	return s.file.Sync()
}
