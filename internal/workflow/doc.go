// Package workflow follows a region's journal in live order, keeps every saga that
// it hears of, and drives those that started here or in a removed region
// whose heir this one is.
//
// A decision counts only once it has been read back from the journal, and its
// command is sent only then. The driver decides nothing until it has read all
// that it wrote before. So after a crash at any point it repeats at most a
// command, under the same id, which dedup drops.
//
// Below it:
//   - sagaevent: the form of a saga's events
//   - tracks: reconciling two drivers of one instance
//
// It may import base, event, storage, journal, mesh, fold, vclock and saga.
package workflow
