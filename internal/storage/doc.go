// Package storage has no code of its own. It groups the ways in which bytes are kept on a disk, and
// knows nothing of events.
//
// Below it:
//   - disk: the seam for the file system
//   - store: an ordered key-value store
//   - keyspace: who owns which keys of the fold's store
//   - boltfile: the bbolt file and background worker that store and dedup share
//   - dedupfile: the stored form of dedup's manifest
//
// It may import base and vclock.
package storage
