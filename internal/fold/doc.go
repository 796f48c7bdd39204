// Package fold applies settled batches, in settled order, to a region's state. What it computes
// depends on those batches alone: not on the wall clock, on the order of their arrival, or on where
// ticks and checkpoints fall. So regions that have settled the same batches hold the same state. It is
// handed its kinds of rule and its control records in a [Catalog].
//
// Below it:
//   - task: the contract between the fold and a rule
//   - keyed: conflict policies
//   - windows: window rules
//   - joins: interval joins
//   - control: the control records other than rules
//   - differing: duplicates that differ from the stored event
//   - derived: the streams that rules emit
//   - provisional: reads that include unsettled events
//   - replay: what other rules would have given
//
// It may import base, event, storage, journal, mesh, rules, vclock, conflict and windowing.
package fold
