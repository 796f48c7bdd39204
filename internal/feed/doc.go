// Package feed reads a stream from a cursor, in live or in settled order. Either gives each event once
// and after its causes, and a cursor that any region can go on from.
//
// Below it:
//   - await: waiting for a cursor or a condition
//   - groups: sharing a stream among workers
//   - recent: reading a stream backward
//
// It may import base, event, journal, mesh, fold and vclock.
package feed
