package fileimport

import "replicator/internal/event/rows"

// contentIDs numbers the equal rows of one file.
type contentIDs struct {
	contents *keyMap // of every row that might be taken for another's alias
	repeats  *keyMap
}

// give sets a row's id. If the row had another one when it was loaded without a time column, that becomes its alias.
func (c contentIDs) give(d *rows.Draft) error {
	before, err := c.count(d.Content)
	d.ID = d.ContentID(before)
	if err != nil || d.Untimed == d.Content {
		return err
	}
	// An alias that is some other row's id would have one of the two dropped.
	taken, err := c.contents.get(d.Untimed)
	if err != nil || taken != 0 {
		return err
	}
	before, err = c.count(d.Untimed)
	d.Alias = d.UntimedID(before)
	return err
}

func (c contentIDs) count(content rows.Key) (before uint64, err error) {
	return c.repeats.update(content, func(n uint64) uint64 { return n + 1 })
}
