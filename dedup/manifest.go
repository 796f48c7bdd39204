package dedup

import (
	"bytes"
	"crypto/rand"
	"encoding/gob"
	"slices"

	bolt "go.etcd.io/bbolt"

	"replicator/internal/base/codec"
	"replicator/vclock"
)

const formatVersion = 1

var (
	metaBucket  = []byte("meta")
	versionKey  = []byte("version")
	manifestKey = []byte("manifest")
)

// The manifest says what the file holds. Writing it is the one moment at which
// a spill, a merge or an expiry takes effect; a run that it does not name is
// garbage. It is stored as gob, so the names of its fields, and of theirs, are part of the format.
type manifest struct {
	Secret   [32]byte
	Position vclock.Clock
	Origins  []originInfo
	Runs     []runInfo
	LastRun  uint64
}

func (x *Index) putManifest(tx *bolt.Tx, position vclock.Clock, runs []*run) error {
	m := manifest{Secret: x.secret, Position: position, LastRun: x.lastRun}
	x.mu.RLock()
	m.Origins = slices.Clone(x.origins.list)
	x.mu.RUnlock()
	for _, r := range runs {
		m.Runs = append(m.Runs, r.runInfo)
	}
	var buf bytes.Buffer
	if err := gob.NewEncoder(&buf).Encode(m); err != nil {
		return err
	}
	return putSealed(bucket(tx, metaBucket), manifestKey, buf.Bytes())
}

func (x *Index) create(tx *bolt.Tx) error {
	rand.Read(x.secret[:])
	meta, err := tx.CreateBucket(metaBucket)
	if err != nil {
		return err
	}
	if err := putSealed(meta, versionKey, le.AppendUint32(nil, formatVersion)); err != nil {
		return err
	}
	if err := createNotes(tx); err != nil {
		return err
	}
	return x.putManifest(tx, nil, nil)
}

func (x *Index) load() error {
	// Only a file that has never had a commit is new. Going by a missing bucket
	// would take a damaged file for an empty one.
	var isNew bool
	err := x.file.view(func(tx *bolt.Tx) error {
		isNew = tx.ID() <= 1
		return nil
	})
	if err == nil && isNew {
		err = x.file.update(x.create)
	}
	if err == nil {
		err = x.file.view(x.readManifest)
	}
	if err != nil {
		return err
	}
	return x.cacheFilters()
}

func (x *Index) readManifest(tx *bolt.Tx) error {
	meta := bucket(tx, metaBucket)
	if v := le.Uint32(unseal(versionKey, meta.Get(versionKey))); v != formatVersion {
		return codec.NewerFormat("it", v, formatVersion)
	}
	var m manifest
	if err := gob.NewDecoder(bytes.NewReader(unseal(manifestKey, meta.Get(manifestKey)))).Decode(&m); err != nil {
		damaged("manifest: %v", err)
	}
	x.secret, x.lastRun = m.Secret, m.LastRun
	x.opened, x.durable, x.frozenAt, x.active.held = m.Position, m.Position, m.Position, m.Position
	x.origins = origins{list: m.Origins, index: map[vclock.Origin]uint64{}}
	for i, o := range m.Origins {
		x.origins.index[o.Origin] = uint64(i)
	}
	live := map[uint64]bool{}
	for _, info := range m.Runs {
		x.runs = append(x.runs, newRun(info))
		live[info.ID] = true
	}
	return tx.ForEach(func(name []byte, _ *bolt.Bucket) error {
		if id, ok := runOfBucket(name); ok && !live[id] {
			x.garbage = append(x.garbage, id)
			x.lastRun = max(x.lastRun, id)
		}
		return nil
	})
}
