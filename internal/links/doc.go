// Package links moves batches between regions. A region dials each peer and
// pulls from its own vector clock, so a link has no state to lose. A batch is
// taken only after all that caused it, with the same hashes, and within the
// link's rate limits. A link that fails says so, and recovers by itself.
//
// Below it:
//   - peernet: the seam for the network, and its gRPC side
//   - linkpb: the messages
//   - voter: when to change the view
//   - members: adding, removing and rejoining regions
//   - admission: a new member's snapshot
//   - salvage: publishing again what a removal stranded
//
// It may import base, event, storage, journal, mesh, rules, fold, feed, workflow, config, datadir,
// vclock and transport.
package links
