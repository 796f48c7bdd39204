// Package datadir opens the files of a region: its identity, journal, dedup
// index and state. It makes sure that they belong together, to this region, and
// to no other running process.
//
// Below it:
//   - backup: a snapshot as one archive
//
// It may import base, storage, journal, mesh, fold, workflow, config, vclock and dedup.
package datadir
