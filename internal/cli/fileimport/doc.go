// Package fileimport reads files, as people really save them, into CloudEvents.
// It finds the encoding, the table or the JSON objects, and the lines that are
// data. Package rows makes the event of each row.
//
// It never guesses silently. A file is read to its end before its first event
// is given out, so evidence in a late row decides how the early ones are read.
// A bad or ambiguous line is an error that names the file, the line, the cause
// and the flag that resolves it. The same rows always give the same ids. Memory
// does not grow with the file.
package fileimport
