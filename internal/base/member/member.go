// Package member names the members of a mesh, and finds an origin's member.
package member

import (
	"cmp"
	"strings"

	"replicator/vclock"
)

// Member names a region from one admission to its removal. A region that is removed and comes
// back is another member, so nothing that was decided about the first holds for it.
type Member struct {
	Region string
	// Epoch is the one that began with its admission, or 0 for a founder.
	Epoch uint16
}

// An incarnation is its member's epoch, followed by this many random bits.
const randomBits = 48

// Of returns the member that an origin belongs to.
func Of(o vclock.Origin) Member { return Member{o.Region, uint16(o.Incarnation >> randomBits)} }

// Compare orders members by region, then by epoch.
func (m Member) Compare(n Member) int {
	return cmp.Or(strings.Compare(m.Region, n.Region), cmp.Compare(m.Epoch, n.Epoch))
}

// Origin returns an origin for a new data directory of the member.
func (m Member) Origin(random uint64) vclock.Origin {
	return vclock.Origin{Region: m.Region, Incarnation: uint64(m.Epoch)<<randomBits | random&(1<<randomBits-1)}
}
