package rows

import (
	"fmt"
	"strings"
)

// settle decides a column. One that nothing reads stays text where another would refuse the file.
func (c *column) settle(file convention, read bool) error {
	err := c.decide(file)
	if read || c.forced {
		return err
	}
	if err == nil && c.respell && c.decimal == 0 && c.twoWays.seen() {
		err = &LineError{c.twoWays.line, c.question(c.twoWays.text)}
	}
	if err != nil {
		c.stuck, c.numeric, c.respell = err, false, false
	}
	return nil
}

// keepsUnsure reports whether cells such as 1 200 stay text in a column of numbers.
func (c *column) keepsUnsure() bool {
	return c.numeric && c.unsure.seen() && !c.forced && !c.respelled.seen() && !c.comma.seen()
}

// takesForThousands reports whether the mark in 1.234 or 1,234 is dropped.
func (c *column) takesForThousands() bool {
	return !strings.Contains(c.twoWays.text, string(c.decimal))
}

// guessed reports whether neither a flag nor a cell of its own proves how the column's 1.234 is read.
func (c *column) guessed(file convention) bool {
	if !c.numeric || !c.twoWays.seen() || c.decimal == 0 || c.decimal == file.flag || c.grouped {
		return false
	}
	return c.takesForThousands() || !c.point.seen() && !c.comma.seen()
}

// reading says how the column's first ambiguous number is read, and how else it could be.
func (c *column) reading() (taken, other string) {
	n := parseNumber(c.twoWays.text)
	if c.decimal == ',' {
		return n.comma, n.point
	}
	return n.point, n.comma
}

func (c *column) guess(file convention) string {
	if !c.guessed(file) {
		return ""
	}
	taken, other := c.reading()
	return fmt.Sprintf("in column %s, %v is read as %s, and not as %s; --decimal settles that", Quote(c.name), c.twoWays, taken, other)
}

// doubt returns an error if the column's reading is too likely wrong to go on with a note.
func (c *column) doubt(file convention, summed bool) error {
	if c.keepsUnsure() && (summed || c.unsures < c.numbers) {
		return ErrorAt(c.unsure.line, "column %s: %s could be a number or a code; pass --numbers %[1]s or --text %[1]s", Quote(c.name), Quote(c.unsure.text))
	}
	// The rule would reject every such row, and loading them again with the flag would give only duplicates.
	if summed && c.prices > 0 && c.prices == c.texts {
		return ErrorAt(c.text.line, "column %s: a rule needs a number, and %s has a currency sign; pass --numbers %[1]s to drop it, or --text %[1]s", Quote(c.name), Quote(c.text.text))
	}
	if !c.guessed(file) {
		return nil
	}
	// Any program writes 1.085 for a fraction, and none writes 1.200 beside 45.
	likely := !c.bare || !c.padded
	if c.takesForThousands() {
		likely = c.decimal == '.' && file.separator != ';'
	}
	if likely {
		return nil
	}
	own := c.point
	if !own.seen() {
		own = c.comma
	}
	if !own.seen() {
		return &LineError{c.twoWays.line, c.question(c.twoWays.text)}
	}
	taken, other := c.reading()
	return ErrorAt(c.twoWays.line, "column %s: beside %v, %s would be %s; pass --decimal %s if that is right, or correct the cell if it means %s",
		Quote(c.name), own, Quote(c.twoWays.text), taken, map[byte]string{'.': "point", ',': "comma"}[c.decimal], other)
}
