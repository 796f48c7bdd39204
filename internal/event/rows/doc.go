// Package rows makes CloudEvents of rows: the lines of a table, or plain JSON objects.
//
// A [Mapping] says which columns give the id, the subject and the time. A [Mapper]
// applies it to a file: it observes all rows before it makes the first event, since
// one late cell can show how a whole column writes its dates or numbers. A
// [MessageMapper] applies it to a broker's messages, and reads each one alone.
//
// An ambiguous date or number is an error that names the option which resolves it.
// The ids that rows get are a stored format, and must never change.
package rows
