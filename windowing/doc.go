// Package windowing aggregates a stream of events by key and by event time, in
// tumbling, sliding, session or calendar windows, with exact decimals. The events
// may come out of order, and from several regions.
//
// Start with [Table]: add events to it, and it returns each window when that closes,
// and again as a revision when late events change it.
//
// # The model
//
// An event has two times. Its event time says when it happened, and chooses its
// windows. Its arrival time is what the caller's clock showed when it came. The
// package reads no clock: the caller passes that time in.
//
// The watermark is the event time up to which every event is taken to have arrived.
// Each region stands at the latest event time that it has sent, less
// [Timing].OutOfOrder, and the watermark is that of the slowest region. A region that
// has sent nothing ahead of the watermark for Timing.IdleAfter follows the arrival time
// instead, so that it does not hold up the others. As the watermark moves, a window goes
// through three states:
//
//	open     the watermark is before its end                  events are added
//	closed   the watermark has reached its end                an event makes a revision
//	sealed   the watermark has reached its end plus Lateness  events are refused
//
// # The parts
//
// A Table is made of three parts, which also serve a program that keeps its windows in
// a store of its own. A [Shape] says which windows an event falls in, an [Aggregate]
// adds up their values, and a [Watermark] says when they close. Whatever such a program
// must store has AppendBinary and UnmarshalBinary, whose formats do not change.
//
// # Restarts
//
// [Table.AppendBinary] saves a table with its Config, and [Table.UnmarshalBinary] restores
// it. Save it together with your position in the input, since an event that is added
// again counts again. A Table and a Config also survive encoding/json.
//
// # Limits
//
// Windows lie within the years 0001 to 9999, and arrival times within 1970 to 2262.
// A number has at most [MaxDigits] digits on each side of the point. A Table keeps
// a window in memory until it is sealed.
//
// The same calls give the same results on every machine: the package uses no floats,
// randomness or map order, and a [Zone] carries its own offsets.
//
// A Table, a Watermark and an Aggregate are not safe for concurrent use.
// A Shape and a Zone may be shared.
package windowing
