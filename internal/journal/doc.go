// Package journal is a region's append-only log of the batches of all origins,
// in live order. A batch is visible only once it is durable. A torn tail is
// truncated at start; any other damage is reported with its file and offset, and is never
// served or removed. Memory use does not follow the journal's length, apart
// from a short summary of each segment.
//
// Below it:
//   - batch: the unit of disk and network
//   - ingest: the one writer
//   - identities: where each identity is stored, and its twins
//   - consumers: the cursors of named readers, and of groups
//   - skew: the time that a region stamps from
//
// It may import base, event, storage, vclock and dedup.
package journal
