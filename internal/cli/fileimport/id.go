package fileimport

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

// What this file computes is a stored format: were an id to change, a file that
// was loaded before would be counted again.

// A key is the first half of a SHA-256.
type key [16]byte

func hashOf(parts ...string) key {
	joined := make([]byte, 0, 512)
	for _, part := range parts {
		joined = append(binary.AppendUvarint(joined, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(joined)
	return key(sum[:16])
}

func contentKey(eventType, source, subject string, values []string) key {
	slices.Sort(values)
	return hashOf(append(values, eventType, source, norm.NFC.String(subject))...)
}

// rowID is the id of a row that has come so often before in its file.
func rowID(content key, before uint64) string {
	id := uuid.UUID(hashOf(string(content[:]), strconv.FormatUint(before, 10)))
	id[6] = id[6]&0x0f | 0x80 // version 8
	id[8] = id[8]&0x3f | 0x80
	return id.String()
}

// canonical spells a cell the same way whichever program saved it. It looks at
// the cell alone, so that a row keeps its id when the file grows or the flags
// change. Only a doubtful number needs the value that its column gave it, and
// a doubtful date the order of the row's time.
func canonical(c cell, respelled string, dates order) string {
	if c.nested() {
		decoder := json.NewDecoder(strings.NewReader(c.raw))
		decoder.UseNumber()
		var value any
		if decoder.Decode(&value) == nil {
			if sorted, err := json.Marshal(value); err == nil {
				return "j" + string(sorted)
			}
		}
	}
	code := len(c.text) > 1 && c.text[0] == '0' && isDigit(c.text[1]) // 007 is not 7
	if n := parseNumber(c.text); n.valid() && !code {
		value := n.only()
		if n.doubtful() && respelled != "" {
			value = respelled
		}
		sign, digits, power := decompose(value)
		return "n" + sign + digits + "e" + strconv.Itoa(power) + string(n.currency)
	}
	if d, ok := parseDate(c.text); ok {
		if walls, _ := d.readings(dates); len(walls) == 1 {
			return "t" + timeKey(walls[0], d.zone)
		}
	}
	if strings.EqualFold(c.text, "true") || strings.EqualFold(c.text, "false") {
		return "s" + strings.ToLower(c.text)
	}
	return "s" + norm.NFC.String(strings.ReplaceAll(c.text, "\u00a0", " "))
}

// identityOf tells ids apart as a region does: UUIDs match in any letter case.
func identityOf(id string) key {
	if len(id) == 36 && uuid.Validate(id) == nil {
		id = strings.ToLower(id)
	}
	return hashOf(id)
}
