package fileimport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/text/encoding"

	"replicator/internal/event/rows"
)

// A Loader reads files into events. Add every file, then call Events: a fault
// in any of them is then known before the first event is given out.
type Loader struct {
	// Progress, if set, is told how far each reading of a file has come, in
	// bytes. The size of a pipe is -1.
	Progress func(stage Stage, name string, done, size int64)

	options    Options
	delimiter  rune
	encoding   encoding.Encoding
	files      []*file
	ids        *keyMap  // the content under each id of the id columns
	contents   *keyMap  // of the rows of files that have aliases
	badRows    *os.File // nil until there is one
	spoolLimit int64
	cleanups   []func()
}

// A Stage is one of the readings of a file.
type Stage string

// The stages, in their order.
const (
	Reading    Stage = "reading"
	Checking   Stage = "checking"
	Publishing Stage = "publishing"
)

// NewLoader returns an error only for options that are wrong whatever the file.
func NewLoader(o Options) (l *Loader, err error) {
	l = &Loader{options: o, ids: newKeyMap(keyMapInMemory), contents: newKeyMap(keyMapInMemory), spoolLimit: maxSpool}
	if _, err := rows.NewMapper(o.Mapping); err != nil {
		return nil, err
	}
	if o.HeaderLine < 0 || o.HeaderLine > 0 && len(o.Columns) > 0 {
		return nil, errors.New("give either --header-line, counting from 1, or --columns")
	}
	l.delimiter, err = parseDelimiter(o.Delimiter)
	if err != nil {
		return nil, err
	}
	l.encoding, err = parseEncoding(o.Encoding)
	if err != nil {
		return nil, err
	}
	return l, nil
}

// Close releases the files, and removes the temporary ones.
func (l *Loader) Close() {
	l.ids.close()
	l.contents.close()
	for _, cleanup := range l.cleanups {
		cleanup()
	}
}

// Notes lists what was left out, respelled or assumed, for the user to see.
func (l *Loader) Notes() []string {
	var notes []string
	for _, f := range l.files {
		notes = append(notes, f.notes...)
		for _, guess := range f.guesses {
			notes = append(notes, f.name+": "+guess)
		}
	}
	return notes
}

// HasRows reports whether some file has rows, and not CloudEvents.
func (l *Loader) HasRows() bool {
	return slices.ContainsFunc(l.files, func(f *file) bool { return f.rows > 0 })
}

// CanRepeat reports whether Events may be called again. Lines of CloudEvents on a pipe are not kept.
func (l *Loader) CanRepeat() bool {
	return !slices.ContainsFunc(l.files, func(f *file) bool { return f.pipe != nil })
}

// A Doubt is a reading of a file that is possible, but too likely wrong to publish it by.
// Only a file that has been loaded already should go on, since its rows are then duplicates.
type Doubt struct {
	Err error
	// IDs are those of the file's first and last row.
	IDs [2]string
}

// Doubts lists the first doubt about each file that has one.
func (l *Loader) Doubts() (doubts []Doubt) {
	for _, f := range l.files {
		if f.doubt != nil {
			doubts = append(doubts, Doubt{inFile(f.name, f.doubt), f.ends})
		}
	}
	return doubts
}

// AddFile reads and checks a whole file.
func (l *Loader) AddFile(ctx context.Context, path string) error {
	opened, err := os.Open(path)
	if err != nil {
		return err
	}
	l.cleanups = append(l.cleanups, func() { _ = opened.Close() })
	return l.Add(ctx, path, opened)
}

// Add reads and checks all of r, which it keeps in a temporary file unless it
// is a file already. Lines of CloudEvents from a pipe are the exception: they
// are checked one by one, as Events gives them out.
func (l *Loader) Add(ctx context.Context, name string, r io.Reader) error {
	f := &file{name: name, options: &l.options, delimiter: l.delimiter, encoding: l.encoding}
	err := l.attach(ctx, f, r)
	if err == nil && f.pipe == nil {
		err = f.survey(ctx, l.progress(Reading, f))
	}
	if err == nil && f.rows+f.aside > 0 {
		err = l.check(ctx, f)
	}
	if err != nil {
		return inFile(name, err)
	}
	l.files = append(l.files, f)
	return nil
}

func (l *Loader) attach(ctx context.Context, f *file, r io.Reader) error {
	switch r := r.(type) {
	case *bytes.Reader:
		f.content, f.size = io.NewSectionReader(r, r.Size()-int64(r.Len()), int64(r.Len())), int64(r.Len())
		return nil
	case *os.File:
		info, err := r.Stat()
		if err != nil {
			return err
		}
		if info.IsDir() {
			return errors.New("this is a directory; name the files in it")
		}
		if from, err := r.Seek(0, io.SeekCurrent); err == nil && info.Mode().IsRegular() && info.Size() > from {
			f.content, f.size = io.NewSectionReader(r, from, info.Size()-from), info.Size()-from
			return nil
		}
	}
	p := &pipe{ctx: ctx, r: r, buffer: make([]byte, sampleSize)}
	all, isEvents, err := startsWithEvent(p)
	if err != nil {
		return err
	}
	f.size = -1
	if isEvents && !l.options.SetAside {
		f.pipe, f.piped = p, all
		return nil
	}
	spool, err := scratchFile()
	if err != nil {
		return fmt.Errorf("%w; set TMPDIR to a directory with free space", err)
	}
	l.cleanups = append(l.cleanups, func() { discard(spool) })
	progress := l.progress(Reading, f)
	size, err := io.Copy(spool, &meter{ctx: ctx, r: all, check: func(done int64) error {
		progress(done)
		if done > l.spoolLimit {
			return fmt.Errorf("rows from a pipe are limited to %d GiB; save them to a file, and name that", maxSpool>>30)
		}
		return nil
	}})
	f.content, f.size = spool, size
	return err
}

func (l *Loader) progress(stage Stage, f *file) func(int64) {
	return func(done int64) {
		if l.Progress != nil {
			l.Progress(stage, f.name, done, f.size)
		}
	}
}

// inFile puts the name of the file before an error.
func inFile(name string, err error) error {
	if _, ok := errors.AsType[*rows.LineError](err); ok {
		return fmt.Errorf("%s %w", name, err)
	}
	return fmt.Errorf("%s: %w", name, err)
}
