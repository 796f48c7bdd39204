// Package vclock orders the events of writers that do not share a clock.
//
// Each writer is an [Origin], and numbers its events from 1. A [Dot] names one event. A [Clock]
// is a vector clock: for each origin, the last event that its holder has seen. Comparing two
// clocks tells whether one state came before the other, or whether they are concurrent.
//
// A [Stamp] is a hybrid logical time, which stays close to the wall clock and never goes back.
// If a writer always takes a stamp above every one that it has seen, then sorting events by
// [Place] gives every reader the same total order, in which no event precedes its causes.
//
// Clocks and stamps have a compact binary form, which later versions will always read.
//
// A clock has an entry for each origin that it has seen, and is searched linearly, so it suits
// tens of origins and not thousands. Stamps range from 1970 to 2262.
//
// The package does no I/O and never reads the wall clock. No method changes its
// receiver, so values can be shared between goroutines.
package vclock
