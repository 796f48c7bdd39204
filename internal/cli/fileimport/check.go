package fileimport

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"replicator/internal/event/rows"
)

// check makes every row's event once without giving it out. It has to be a
// reading of its own, since a row's meaning may depend on the last row.
func (l *Loader) check(ctx context.Context, f *file) error {
	in, err := f.open(ctx, l.progress(Checking, f))
	if err != nil {
		return err
	}
	var noSubject int64
	var earliest, latest time.Time
	f.rows, f.events, f.aside = 0, 0, 0
	err = f.each(in, func(event []byte) error {
		err := validate(event)
		if err == nil {
			f.events++
		}
		return ofRow(err)
	}, func(row rows.Row) error {
		d, err := l.checkedDraft(f, row, f.rows+f.aside+1)
		if err != nil {
			return err
		}
		f.mapper.CountEmpty(row)
		if f.doubt == nil {
			f.doubt = f.mapper.CalendarDoubt(row)
		}
		if d.Subject == "" && f.options.SubjectColumn != "" {
			noSubject++
		}
		if f.rows == 0 || d.Time.Before(earliest) {
			earliest = d.Time
		}
		if f.rows == 0 || d.Time.After(latest) {
			latest = d.Time
		}
		f.rows++
		f.ends = [2]string{cmp.Or(f.ends[0], d.ID), d.ID}
		if f.mapper.HasAliases() {
			_, err = l.contents.update(d.Content, func(uint64) uint64 { return 1 })
		}
		return err
	}, func(bad badRow) error { return l.setAside(f, bad) })
	if err != nil {
		return err
	}
	if f.rows+f.events == 0 && f.aside > 0 {
		return fmt.Errorf("%w; no row of the file is good", f.faults[0])
	}
	if noSubject > 0 {
		f.note("column %s is empty in %d of the rows, whose events have no subject", rows.Quote(f.options.SubjectColumn), noSubject)
	}
	f.guesses = append(f.guesses, f.mapper.EmptyNotes()...)
	if f.rows > 0 && f.options.TimeColumn != "" {
		f.guesses = append(f.guesses, fmt.Sprintf("its times run from %s to %s", earliest.Format(time.RFC3339), latest.Format(time.RFC3339)))
	}
	return nil
}

// checkedDraft returns a row's draft if that makes a valid event. Its id is that of the first of equal rows.
// It finds the same faults in each reading of a file.
func (l *Loader) checkedDraft(f *file, row rows.Row, number int64) (rows.Draft, error) {
	d, err := f.mapper.Draft(row)
	if err != nil {
		return d, ofRow(err)
	}
	given := d.ID != ""
	if !given {
		d.ID = d.ContentID(0)
	}
	if d.Other != d.Content {
		d.Alias = d.ID // for its length
	}
	if err := validate(f.mapper.Encode(d, number)); err != nil {
		return d, ofRow(err)
	}
	if !given {
		return d, nil
	}
	return d, l.claim(d)
}

// claim refuses a second, different row under one id: a region would take it
// for a duplicate, and it would be lost.
func (l *Loader) claim(d rows.Draft) error {
	if l.options.KeepFirst {
		return nil
	}
	content := binary.LittleEndian.Uint64(d.Content[:]) | 1
	earlier, err := l.ids.update(d.Identity(), func(earlier uint64) uint64 { return cmp.Or(earlier, content) })
	if err == nil && earlier != 0 && earlier != content {
		return ofRow(fmt.Errorf("an earlier row with other values has the id %s too, so this one would be dropped as a duplicate; name more columns in --id-column, leave that flag out, or pass --keep-first", rows.Quote(d.ID)))
	}
	return err
}
