// Package conflict keeps the value of a key that several writers change without coordinating,
// and says which writes lost.
//
// A [Register] is the state of one key. Each [Write] is applied with the vector clock of what its
// writer had seen. A write replaces those that its clock covers. Between concurrent writes, the
// [Policy] of a [Rule] decides: it keeps one, merges their fields, or keeps them all as siblings
// until [Register.Resolve] is called.
//
// No write vanishes. It leaves a register because a write that knew of it replaces it, because a
// concurrent write says the same, or as a [Loss], which is reported once. A write that has left
// never returns.
//
// # Order
//
// A register is not a CRDT. Every replica must apply the same writes in the same order, that of
// [vclock.Place.Compare]. All then get the same register, byte for byte, and the same outcomes.
//
// So a replica keeps writes pending until no earlier one can arrive. For that, each writer sends its
// writes in order, with rising stamps from [vclock.Stamp.Next], and while it has none it sends a
// heartbeat: a stamp that all its later writes will be above. The order is final up to the least of
// the latest stamps heard from every writer, the replica itself included. A silent writer therefore
// holds up all replicas. To show a value meanwhile, apply the pending writes to a copy.
// The example "Replicas" shows the exchange. Replicas that agree to go on without a writer
// apply its writes afterwards, all at the same point, with [Register.ApplyLate].
//
// # Events
//
// A write's content is its event, which the register stores as it is. By default an event is a
// JSON object such as {"type":"moved","data":{"city":"Recife"}}. A [Format] reads any other kind.
//
// # Mistakes
//
// A write is refused, and changes nothing, if the register holds it or a later write of its origin.
// Unless the Format has its own Data, a write is also refused if
//   - its place is before that of any write that the register holds, and it is not applied as late,
//   - its ID is zero,
//   - its event is not valid JSON, or
//   - under [Fields], it has no "data" and is no deletion.
//
// A register does not remember the writes that it no longer holds, so these checks do not find every
// repeat. Drop repeats before they reach it, as with [vclock.Clock.Has].
//
// # Limits and concurrency
//
// A write that would take a register past [MaxFields], [MaxMergedSize] or [MaxSiblings] is
// refused, and changes nothing. The package does no I/O and reads no clock. A register is not safe
// for concurrent use, but a copy made by assignment is independent of it.
package conflict
