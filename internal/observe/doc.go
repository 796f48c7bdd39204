// Package observe has no code of its own. It groups what tells an operator how a region is doing. It
// only reads, and is on no event's way.
//
// Below it:
//   - freshness: time in queue
//   - trace: the way of one event
//   - flow: the graph of streams and rules
//   - health: alarms about the fold, and scrubbing
//
// It may import base, event, journal, rules, fold, feed, workflow, brokers, vclock and conflict.
package observe
