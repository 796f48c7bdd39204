package event

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// MaxNameLength is the most characters in a name.
	MaxNameLength = 63
	// NamePattern is the regular expression that IsName implements.
	NamePattern = `^[a-z0-9][a-z0-9._-]{0,62}$`
)

// IsName reports whether name can name a stream, a region, a node, a rule or a consumer.
func IsName[T string | []byte](name T) bool {
	if len(name) == 0 || len(name) > MaxNameLength || !isLowerOrDigit(name[0]) {
		return false
	}
	for i := range len(name) {
		if c := name[i]; !isLowerOrDigit(c) && c != '.' && c != '_' && c != '-' {
			return false
		}
	}
	return true
}

// CheckName returns an error unless IsName accepts name.
// The kind, such as "stream" or "region", is for the error's text.
func CheckName(kind, name string) error {
	if IsName(name) {
		return nil
	}
	return fmt.Errorf("%.80q is not a valid %s name; use 1 to 63 of a-z, 0-9, '.', '_' and '-', starting with a letter or digit", name, kind)
}

// ReservedPrefixes begin the names of the streams that the replicator writes.
var ReservedPrefixes = []string{"sys.", "window.", "join.", "saga."}

// RejectedStream is the reserved stream that reports what a rule or a source could not take.
const RejectedStream = "sys.rejected"

// IsReserved reports whether a stream is one that users cannot publish to.
func IsReserved(stream string) bool {
	return slices.ContainsFunc(ReservedPrefixes, func(prefix string) bool { return strings.HasPrefix(stream, prefix) })
}

func isLowerOrDigit(c byte) bool { return c-'a' < 26 || isDigit(c) }

func isDigit(c byte) bool { return c-'0' < 10 }
