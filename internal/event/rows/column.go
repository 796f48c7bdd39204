package rows

import (
	"fmt"
	"strings"
)

// evidence is the first cell that showed something about its column, for messages to quote.
type evidence struct {
	text string
	line int
}

func (e evidence) seen() bool     { return e.text != "" }
func (e evidence) String() string { return fmt.Sprintf("%s (line %d)", Quote(e.text), e.line) }

func (e *evidence) see(text string, line int) {
	if !e.seen() {
		*e = evidence{strings.Clone(text), line}
	}
}

// A column gathers what its cells show about the way it spells numbers.
type column struct {
	name           string
	forced         bool // named by --numbers
	numbers, texts int
	text           evidence // not a number
	point, comma   evidence // can only have that decimal mark
	respelled      evidence // surely a number, and not plain decimal text
	ambiguous      evidence // such as 1.234
	twoWays        evidence // such as 1.234 or 1,234
	grouped        bool     // some cell surely has a mark between thousands, such as 1.234,5
	unsure         evidence // such as 1 200 or (12), which may be no number
	unsures        int
	currency       evidence
	symbol         rune
	prices         int      // texts that are numbers with a currency sign
	null           evidence // a database's NULL
	bare           bool     // some cell is a whole number, such as 45
	padded         bool     // some ambiguous number ends in zero, such as 1.200

	stuck error // why it cannot be read as numbers, and so stays text

	// What decide concludes.
	numeric bool // a missing value is null
	respell bool // cells are written as plain decimal text
	decimal byte // '.', ',' or 0 for unknown
}

func (c *column) observe(text string, line int) error {
	if IsMissing(text) {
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
	if n.ambiguous() && n.plain {
		c.ambiguous.see(text, line)
	}
	if n.ambiguous() {
		c.twoWays.see(text, line)
	} else if !n.plain && strings.Count(text, ".")+strings.Count(text, ",") > 1 {
		c.grouped = true
	}
	c.bare = c.bare || n.point == n.comma
	c.padded = c.padded || n.ambiguous() && strings.HasSuffix(text, "0")
	if n.currency != 0 {
		if c.currency.seen() && c.symbol != n.currency {
			return fmt.Errorf("column %s has %s after %v: two currencies; put the currency in a column of its own, or leave this one out of --numbers", Quote(c.name), Quote(text), c.currency)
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
	} else if !n.plain {
		c.unsures++
		c.unsure.see(text, line)
	}
	return nil
}

// A convention is what a file shows about decimal marks outside one column.
type convention struct {
	flag         byte // from --decimal
	point, comma bool // some column of numbers can only be read that way
	separator    rune // semicolons are usual where the decimal mark is a comma, and commas where it is not
}

func (c *column) decide(file convention) error {
	c.numeric = c.forced || c.numbers > 0 && c.texts == 0
	if !c.numeric {
		// If the column stayed text, a rule would read its "1.234" as 1.234 where 1234 is meant.
		example := c.comma
		if !example.seen() && !c.point.seen() && file.flag != '.' && (file.flag == ',' || file.comma || file.separator == ';' && !file.point) {
			example = c.ambiguous
		}
		if c.numbers > c.texts && example.seen() {
			return ErrorAt(c.text.line, "column %s seems to write numbers the decimal-comma way, as in %v, but %s is not a number; correct it, or pass --null %[3]s, or --text %[1]s to keep the column as written", Quote(c.name), example, Quote(c.text.text))
		}
		return nil
	}
	semicolons := file.separator == ';'
	switch {
	case c.point.seen() && c.comma.seen():
		return ErrorAt(max(c.point.line, c.comma.line), "column %s has a decimal point in %v and a decimal comma in %v; correct one, or pass --text %[1]s to keep the column as written", Quote(c.name), c.point, c.comma)
	case c.point.seen():
		c.decimal = '.'
	case c.comma.seen():
		c.decimal = ','
	case file.flag != 0:
		c.decimal = file.flag
	// Other columns count only if they agree with what the separator suggests.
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

// note says what a user may not expect of a decided column, or "".
func (c *column) note() string {
	switch {
	case c.stuck != nil:
		return fmt.Sprintf("no rule or flag reads column %s, so it stays as written; it cannot be read as numbers: %v", Quote(c.name), c.stuck)
	case c.keepsUnsure():
		return fmt.Sprintf("column %s has cells such as %v, which stay text and cannot be summed; --numbers %[1]s reads them as numbers", Quote(c.name), c.unsure)
	case c.numeric && !c.forced && c.respelled.seen():
		return fmt.Sprintf("numbers in column %s, such as %v, are written as plain decimals", Quote(c.name), c.respelled)
	case c.prices > 0 && c.prices == c.texts:
		return fmt.Sprintf("column %s has amounts such as %v, which stay text and cannot be summed; --numbers %[1]s drops the currency sign", Quote(c.name), c.text)
	case c.texts > 0 && c.numbers > c.texts && (c.point.seen() || c.respelled.seen() || c.text.text[0] == '#'):
		return fmt.Sprintf("column %s is mostly numbers, but %v is not one, so all its cells stay as written; --null names texts that mean none", Quote(c.name), c.text)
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
		return "", fmt.Errorf("column %s: %s is not a number; correct it, pass --null %[2]s if it means none, or leave the column out of --numbers", Quote(c.name), Quote(text))
	case !n.ambiguous():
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
	return "", c.question(text)
}

func (c *column) question(text string) error {
	n := parseNumber(text)
	return questionf("column %s: %s could be %s or %s; pass --decimal point or --decimal comma, or --text %[1]s to keep the column as written", Quote(c.name), Quote(text), n.point, n.comma)
}
