// Package dedup remembers UUIDs in a bbolt file, and answers exactly whether it
// has seen them. It is made for hundreds of millions of random ids on a small heap.
//
// Most programs need only a [Set]: [Open] one, give each batch of ids to
// [Set.Add], which says which of them it had seen, and call [Set.Sync] when they
// must survive a crash. [Set.Expire] forgets old ones. Every id belongs to a
// scope, such as a topic or a tenant, and the same id in two scopes is two ids.
// Any string is a scope, the empty one too. For ids that are not UUIDs, use
// uuid.NewSHA1.
//
// # The model
//
// Recent ids sit in a memory table. They are flushed to the file as sorted,
// immutable runs behind Bloom filters, and runs of similar size and age are merged.
// A filter only saves a look-up: there are no false positives. A flush is atomic, so
// after a crash the file holds all that was added up to some call, and no less than at
// the last Sync. Every answer from the file is checksummed, so damage gives
// [ErrDamaged] and never a wrong answer. There are two exceptions. Damage to bbolt's
// latest commit record looks like a crash during that commit. And a file that was cut to
// 0 bytes looks like a crash during its creation, so it opens as a new, empty one, as a
// deleted file does. To notice such a loss, add an id of your own once, and look for it after each Open.
//
// A Set is a thin layer over an [Index], which keeps a time and a value with each
// id, and leaves it to its caller when to write. Use an Index directly to
// write on a goroutine of your own, or to store a checkpoint, such as your offset
// in a log, in the same transaction as the ids.
//
// # Limits
//
// An id takes about 20 to 35 bytes of a run. The file reuses the space of expired ids,
// and never shrinks. The heap holds two memory tables and the filter cache, about
// 60 MiB by default, however many ids there are. Ids are stored enciphered,
// and cannot be listed. One Set or Index at a time may have the file open.
//
// # Concurrency
//
// A Set is safe for concurrent use. An Index leaves the locking to its caller.
// Neither starts a goroutine.
package dedup
