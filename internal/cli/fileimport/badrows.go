package fileimport

import (
	"bytes"
	"crypto/sha256"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"replicator/internal/event/rows"
)

// maxFaults is how many of a file's bad rows are named, with their causes.
const maxFaults = 5

// A rowFault is an error that concerns one row alone, so that the others can do without it.
type rowFault struct{ error }

func (f rowFault) Unwrap() error { return f.error }

// ofRow blames an error on the row at hand, unless an option would settle it.
func ofRow(err error) error {
	if err == nil || rows.IsOpenQuestion(err) {
		return err
	}
	return rowFault{err}
}

func isRowFault(err error) bool {
	_, is := errors.AsType[rowFault](err)
	return is
}

// CanSetAside reports whether Options.SetAside would have got past an error.
func CanSetAside(err error) bool { return isRowFault(err) }

// A badRow has the cells of a table's row, or a JSON object.
type badRow struct {
	fault  error
	cells  []string
	object []byte
}

// setAside keeps a row in the form of its file, under that file's header.
func (l *Loader) setAside(f *file, bad badRow) error {
	if l.badRows == nil {
		scratch, err := scratchFile()
		if err != nil {
			return fmt.Errorf("%w; set TMPDIR to a directory with free space", err)
		}
		l.badRows, l.cleanups = scratch, append(l.cleanups, func() { discard(scratch) })
	}
	f.aside++
	if len(f.faults) < maxFaults {
		f.faults = append(f.faults, bad.fault)
	}
	if f.layout == nil {
		_, err := fmt.Fprintf(l.badRows, "%s\n", bad.object)
		return err
	}
	out := csv.NewWriter(l.badRows)
	if f.layout.delimiter != noDelimiter {
		out.Comma = f.layout.delimiter
	}
	if f.aside == 1 {
		return out.WriteAll([][]string{f.layout.header.cells, bad.cells})
	}
	return out.WriteAll([][]string{bad.cells})
}

// SaveBadRows writes the rows that were set aside, if there are any. It returns their number, and notes on
// them. It replaces no other content, which may be an input, or the only copy of an earlier run's bad rows.
func (l *Loader) SaveBadRows(path string) (count int64, notes []string, err error) {
	for _, f := range l.files {
		count += f.aside
		for _, fault := range f.faults {
			notes = append(notes, "set aside "+inFile(f.name, fault).Error())
		}
	}
	info, err := os.Stat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, nil, err
	}
	occupied := err == nil && info.Mode().IsRegular() && info.Size() > 0
	switch {
	case count == 0 && occupied:
		return 0, []string{fmt.Sprintf("no row is bad; %s is neither read nor changed", path)}, nil
	case count == 0:
		return 0, nil, nil
	case occupied:
		err = l.checkSaved(path)
	default:
		err = l.writeBadRows(path)
	}
	return count, append(notes, fmt.Sprintf("%d of the rows are set aside in %s, and are not published", count, path)), err
}

func (l *Loader) writeBadRows(path string) error {
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = l.badRows.Seek(0, io.SeekStart)
	if err == nil {
		_, err = io.Copy(out, l.badRows)
	}
	return errors.Join(err, out.Close())
}

// checkSaved lets a command be run again.
func (l *Loader) checkSaved(path string) error {
	saved, err := os.Open(path)
	if err != nil {
		return err
	}
	defer saved.Close()
	var sums [2][]byte
	for i, f := range []*os.File{saved, l.badRows} {
		hash := sha256.New()
		if _, err := f.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if _, err := io.Copy(hash, f); err != nil {
			return err
		}
		sums[i] = hash.Sum(nil)
	}
	if !bytes.Equal(sums[0], sums[1]) {
		return fmt.Errorf("--bad-rows %s: that file holds something else; remove it, or name another", path)
	}
	return nil
}
