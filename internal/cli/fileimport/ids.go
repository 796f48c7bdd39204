package fileimport

import "replicator/internal/event/rows"

// contentIDs numbers the equal rows of one file.
type contentIDs struct {
	contents *keyMap // of every row that might be taken for another's alias
	repeats  *keyMap
}

// give sets a row's id. If a time column more or less would give it another, that becomes its alias.
func (c contentIDs) give(d *rows.Draft) error {
	before, err := c.count(d.Content)
	d.ID = d.ContentID(before)
	if err != nil || d.Other == d.Content {
		return err
	}
	// An alias that is some other row's id would have one of the two dropped.
	taken, err := c.contents.get(d.Other)
	if err != nil || taken != 0 {
		return err
	}
	before, err = c.count(d.Other)
	d.Alias = d.OtherID(before)
	return err
}

func (c contentIDs) count(content rows.Key) (before uint64, err error) {
	return c.repeats.update(content, func(n uint64) uint64 { return n + 1 })
}
