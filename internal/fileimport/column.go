package fileimport

import (
	"fmt"
	"strings"
)

// A witness is the first cell that showed something about its column.
type witness struct {
	text string
	line int
}

func (w witness) seen() bool     { return w.text != "" }
func (w witness) String() string { return fmt.Sprintf("%s (line %d)", show(w.text), w.line) }

func (w *witness) see(text string, line int) {
	if !w.seen() {
		*w = witness{strings.Clone(text), line}
	}
}

// A column gathers what its cells show about the way it spells numbers.
type column struct {
	name           string
	forced         bool // named by --numbers
	numbers, texts int
	text           witness // not a number
	point, comma   witness // can only have that decimal mark
	respelled      witness // surely a number, and not plain decimal text
	currency       witness
	symbol         rune

	// What settle concludes.
	numeric bool // a missing value is null
	respell bool // cells are written as plain decimal text
	decimal byte // '.', ',' or 0 for unknown
}

func (c *column) observe(text string, line int) error {
	if isMarker(text) {
		return nil
	}
	n := parseNumber(text)
	// Dropping a currency sign loses something, so it has to be asked for.
	if !n.valid() || n.currency != 0 && !c.forced {
		c.texts++
		c.text.see(text, line)
		return nil
	}
	c.numbers++
	if n.currency != 0 {
		if c.currency.seen() && c.symbol != n.currency {
			return fmt.Errorf("column %s has %s after %v: two currencies; put the currency in a column of its own, or leave this one out of --numbers", show(c.name), show(text), c.currency)
		}
		c.symbol = n.currency
		c.currency.see(text, line)
	}
	if n.comma == "" {
		c.point.see(text, line)
	}
	if n.point == "" {
		c.comma.see(text, line)
	}
	// "555 123 456", "(12)" and "12-" may be a telephone, a footnote and a code.
	if !n.plain && strings.Trim(text, "0123456789 ()+-") != "" {
		c.respelled.see(text, line)
	}
	return nil
}

// A convention is what a file shows about decimal marks outside one column.
type convention struct {
	flag         byte // from --decimal
	point, comma bool // some column of numbers can only be read that way
	semicolons   bool // the separator of the countries that write decimal commas
}

func (c *column) settle(file convention) error {
	c.numeric = c.forced || c.numbers > 0 && c.texts == 0
	if !c.numeric {
		// Left as text, its "1.234" would later be summed as a little over one.
		if c.numbers > c.texts && c.comma.seen() {
			return errorAt(c.text.line, "column %s has numbers with decimal commas, such as %v, but %s is not a number; correct it, or pass --null %[3]s, or --text %[1]s to keep the column as written", show(c.name), c.comma, show(c.text.text))
		}
		return nil
	}
	switch {
	case c.point.seen() && c.comma.seen():
		return errorAt(max(c.point.line, c.comma.line), "column %s has a decimal point in %v and a decimal comma in %v; correct one, or pass --text %[1]s to keep the column as written", show(c.name), c.point, c.comma)
	case c.point.seen():
		c.decimal = '.'
	case c.comma.seen():
		c.decimal = ','
	case file.flag != 0:
		c.decimal = file.flag
	// Other columns count only where the separator does not speak against them.
	case file.semicolons && file.comma && !file.point:
		c.decimal = ','
	case file.comma:
	case file.semicolons && file.point && !c.respelled.seen():
		c.decimal = '.'
	case !file.semicolons && (file.point || !c.respelled.seen()):
		c.decimal = '.'
	}
	c.respell = c.forced || c.respelled.seen() || c.decimal != '.'
	return nil
}

// read returns the cell as a JSON number, or "" if it stays as written.
func (c *column) read(text string) (string, error) {
	if !c.respell {
		return "", nil
	}
	n := parseNumber(text)
	switch {
	case !n.valid():
		return "", fmt.Errorf("column %s: %s is not a number; correct it, pass --null %[2]s if it means none, or leave the column out of --numbers", show(c.name), show(text))
	case !n.doubtful():
		// Whole numbers keep their leading zeros and their plus sign.
		if !c.forced && (n.plain || !c.respelled.seen() && !c.comma.seen()) {
			return "", nil
		}
		return n.only(), nil
	case c.decimal == '.':
		return n.point, nil
	case c.decimal == ',':
		return n.comma, nil
	}
	return "", fmt.Errorf("column %s: %s could be %s or %s; pass --decimal point or --decimal comma, or --text %[1]s to keep the column as written", show(c.name), show(text), n.point, n.comma)
}
