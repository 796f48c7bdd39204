// Package rules reads, writes and compares the one document that says how
// streams are kept, checked, merged, aggregated and joined. Wrong rules are refused
// whole, with the line and the cause. Documents that mean the same have one
// canonical form, which is what the journal holds and every later release can load.
//
// Below it:
//   - expr: filters and keys, and the budget for compiling a document
//   - schema: JSON Schema
//
// It may import base, event, conflict, saga and windowing.
package rules
