package rows

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/text/unicode/norm"
)

// What this file computes is a stored format. If an id changed, a file that was
// loaded before would be counted again.

// A Key is the first half of a SHA-256.
type Key [16]byte

func hashOf(parts ...string) Key {
	all := make([]byte, 0, 512)
	for _, part := range parts {
		all = append(binary.AppendUvarint(all, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(all)
	return Key(sum[:16])
}

func contentKey(eventType, source, subject string, values []string) Key {
	slices.Sort(values)
	return hashOf(append(values, eventType, source, norm.NFC.String(subject))...)
}

// ContentID returns the id of a row that has no id columns, given how many equal rows
// came before it in its file.
func (d Draft) ContentID(before uint64) string { return d.Content.id(before) }

func (k Key) id(before uint64) string {
	id := uuid.UUID(hashOf(string(k[:]), strconv.FormatUint(before, 10)))
	id[6] = id[6]&0x0f | 0x80 // version 8
	id[8] = id[8]&0x3f | 0x80
	return id.String()
}

// canonical spells a cell the same way whichever program saved it. It looks at
// the cell alone, so that a row keeps its id when the file grows or the flags
// change. Only an ambiguous number needs the value that its column gave it, and
// an ambiguous date the order of the row's time.
func canonical(c Cell, respelled string, dates order) string {
	if c.nested() {
		decoder := json.NewDecoder(strings.NewReader(c.Raw))
		decoder.UseNumber()
		var value any
		if decoder.Decode(&value) == nil {
			if sorted, err := json.Marshal(value); err == nil {
				return "j" + string(sorted)
			}
		}
	}
	code := len(c.Text) > 1 && c.Text[0] == '0' && isDigit(c.Text[1]) // 007 is not 7
	if n := parseNumber(c.Text); n.valid() && !code {
		value := n.only()
		if n.ambiguous() && respelled != "" {
			value = respelled
		}
		sign, digits, power := decompose(value)
		return "n" + sign + digits + "e" + strconv.Itoa(power) + string(n.currency)
	}
	if d, ok := parseDate(c.Text); ok {
		if walls, _ := d.readings(dates); len(walls) == 1 {
			return "t" + timeKey(walls[0], d.zone)
		}
	}
	if strings.EqualFold(c.Text, "true") || strings.EqualFold(c.Text, "false") {
		return "s" + strings.ToLower(c.Text)
	}
	return "s" + norm.NFC.String(strings.ReplaceAll(c.Text, "\u00a0", " "))
}

// Identity is equal for ids that a region takes as equal: UUIDs match in any letter case.
func (d Draft) Identity() Key {
	id := d.ID
	if len(id) == 36 && uuid.Validate(id) == nil {
		id = strings.ToLower(id)
	}
	return hashOf(id)
}
