// Package dedup, imported as dedupfile, is the manifest of a dedup file, and the
// checksum of its small records. The library dedup and the journal's identities
// each own some fields of the one manifest.
//
// The manifest is stored as gob, which writes the names of its fields, of its
// types and of this package into the file. So none of them may be renamed.
package dedup

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/gob"
	"hash/crc32"

	bolt "go.etcd.io/bbolt"

	"replicator/internal/base/codec"
	"replicator/internal/storage/boltfile"
	"replicator/vclock"
)

const formatVersion = 1

var (
	metaBucket  = []byte("meta")
	versionKey  = []byte("version")
	manifestKey = []byte("manifest")
)

// Manifest says what the file holds. Writing it is the one moment at which a
// flush, a merge or an expiry takes effect; a run that it does not name is garbage.
type Manifest = manifest

type manifest struct {
	Secret   [32]byte
	Position vclock.Clock // set only by the journal
	Origins  []Origin     // set only by the journal
	Runs     []Run
	LastRun  uint64
}

// Origin is what the manifest records of an origin.
type Origin = originInfo

type originInfo struct {
	Origin    vclock.Origin
	LastNoted uint64 // no later number has a twin
}

// Run is what the manifest records of a run.
type Run = runInfo

type runInfo struct {
	ID             uint64
	Count          int
	Oldest, Newest int64  // the range of the records' times
	MinDot, MaxDot uint64 // the range of their values
	// FirstDue is the least Newest of the tables that went into the run: when
	// a part of it would have expired, had it not been merged.
	FirstDue int64
}

// Create gives a new file its version, and a manifest with a random secret.
func Create(tx *bolt.Tx) error {
	meta, err := tx.CreateBucket(metaBucket)
	if err != nil {
		return err
	}
	if err := Put(meta, versionKey, binary.LittleEndian.AppendUint32(nil, formatVersion)); err != nil {
		return err
	}
	var m Manifest
	rand.Read(m.Secret[:])
	return write(meta, m)
}

// Read returns the manifest, or refuses a file of a newer format.
func Read(tx *bolt.Tx) (m Manifest, err error) {
	meta := Bucket(tx, metaBucket)
	if v := binary.LittleEndian.Uint32(Verified(versionKey, meta.Get(versionKey))); v != formatVersion {
		return m, codec.NewerFormat("it", v, formatVersion)
	}
	if err := gob.NewDecoder(bytes.NewReader(Verified(manifestKey, meta.Get(manifestKey)))).Decode(&m); err != nil {
		boltfile.Damaged("manifest: %v", err)
	}
	return m, nil
}

// Update changes some fields of the manifest, and keeps the others.
func Update(tx *bolt.Tx, change func(*Manifest)) error {
	m, err := Read(tx)
	if err != nil {
		return err
	}
	change(&m)
	return write(Bucket(tx, metaBucket), m)
}

func write(meta *bolt.Bucket, m Manifest) error {
	var buf bytes.Buffer
	if err := gob.NewEncoder(&buf).Encode(m); err != nil {
		return err
	}
	return Put(meta, manifestKey, buf.Bytes())
}

// Bucket returns a bucket that the file must have.
func Bucket(tx *bolt.Tx, name []byte) *bolt.Bucket {
	b := tx.Bucket(name)
	if b == nil {
		boltfile.Damaged("bucket %q is missing", name)
	}
	return b
}

// Put stores a value with a checksum that covers its key too.
func Put(b *bolt.Bucket, k, v []byte) error {
	return b.Put(k, binary.LittleEndian.AppendUint32(v, checksum(k, v)))
}

// Verified returns the value that Put was given.
func Verified(k, v []byte) []byte {
	n := len(v) - crc32.Size
	if n < 0 || binary.LittleEndian.Uint32(v[n:]) != checksum(k, v[:n]) {
		boltfile.Damaged("record %.16q is missing or fails its checksum", k)
	}
	return v[:n]
}

func checksum(k, v []byte) uint32 {
	return crc32.Update(crc32.Checksum(k, boltfile.Castagnoli), boltfile.Castagnoli, v)
}
