// Package event reads CloudEvents 1.0 in their JSON format without decoding or
// copying them, so an event is stored and delivered as it was sent. It is pure.
//
// [Parse] decides what may enter a region. [View] reads what has entered, and
// enforces none of Parse's rules, so that they can tighten without changing
// what a stored event means. View relies on one rule, which must therefore never
// be loosened: no field but data may be an object.
//
// Below it:
//   - binarymode: events whose attributes travel in headers
//   - rows: rows of files, and plain messages, as events
//
// It may import vclock.
package event
