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
	doubtful       witness // such as 1.234
	currency       witness
	symbol         rune
	prices         int     // texts that are numbers with a currency sign
	null           witness // a database's NULL
	bare, padded   bool    // a whole number such as 45; a doubtful one that ends in zero, such as 1.200

	// What settle concludes.
	numeric bool // a missing value is null
	respell bool // cells are written as plain decimal text
	decimal byte // '.', ',' or 0 for unknown
}

func (c *column) observe(text string, line int) error {
	if isMarker(text) {
		if text == "NULL" || text == `\N` {
			c.null.see(text, line)
		}
		return nil
	}
	n := parseNumber(text)
	// Dropping a currency sign loses something, so it has to be asked for.
	if !n.valid() || n.currency != 0 && !c.forced {
		c.texts++
		if n.valid() {
			c.prices++
		}
		c.text.see(text, line)
		return nil
	}
	c.numbers++
	if n.doubtful() && n.plain {
		c.doubtful.see(text, line)
	}
	c.bare = c.bare || n.point == n.comma
	c.padded = c.padded || n.doubtful() && strings.HasSuffix(text, "0")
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
	separator    rune // semicolons are usual where the decimal mark is a comma, and commas where it is not
}

func (c *column) settle(file convention) error {
	c.numeric = c.forced || c.numbers > 0 && c.texts == 0
	if !c.numeric {
		// Left as text, its "1.234" would later be summed as a little over one.
		example := c.comma
		if !example.seen() && !c.point.seen() && file.flag != '.' && (file.flag == ',' || file.comma || file.separator == ';' && !file.point) {
			example = c.doubtful
		}
		if c.numbers > c.texts && example.seen() {
			return errorAt(c.text.line, "column %s seems to write numbers the decimal-comma way, as in %v, but %s is not a number; correct it, or pass --null %[3]s, or --text %[1]s to keep the column as written", show(c.name), example, show(c.text.text))
		}
		return nil
	}
	semicolons := file.separator == ';'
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
	case file.comma && !file.point && file.separator != ',':
		c.decimal = ','
	case file.comma:
	case file.point && (!semicolons || !c.respelled.seen()):
		c.decimal = '.'
	// A program that writes 45 beside it would have written 1.2, not 1.200.
	case !semicolons && !c.respelled.seen() && (!c.bare || !c.padded):
		c.decimal = '.'
	}
	c.respell = c.forced || c.respelled.seen() || c.decimal != '.'
	return nil
}

// remark says what a user may not expect of a settled column, or "".
func (c *column) remark() string {
	switch {
	case c.numeric && !c.forced && c.respelled.seen():
		return fmt.Sprintf("numbers in column %s, such as %v, are written as plain decimals", show(c.name), c.respelled)
	case c.prices > 0 && c.prices == c.texts:
		return fmt.Sprintf("column %s has amounts such as %v, which stay text and cannot be summed; --numbers %[1]s drops the currency sign", show(c.name), c.text)
	case c.texts > 0 && c.numbers > c.texts && (c.point.seen() || c.respelled.seen() || c.text.text[0] == '#'):
		return fmt.Sprintf("column %s is mostly numbers, but %v is not one, so all its cells stay as written; --null names texts that mean none", show(c.name), c.text)
	}
	return ""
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
