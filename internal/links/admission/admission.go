// Package admission brings a node the data that it lacks. An Applicant asks its peers
// until one admits it, and fetches that Donor's snapshot: checksummed, within the
// link's limit, and from where it left off. Its old files stay as they are until
// the new ones are whole, so it may be stopped at any point.
package admission

import (
	"slices"
	"strings"

	"replicator/internal/base/member"
	"replicator/internal/event"
	"replicator/internal/links/linkpb"
	"replicator/internal/mesh/membership"
	"replicator/internal/mesh/versions"
	"replicator/transport"
	"replicator/vclock"
)

// protocol is the version of the Join service.
const protocol = 1

// Self identifies this region to the other end of a call. Its incarnation and founders are empty while it has no data.
type Self struct {
	vclock.Origin
	Founders []string
	Supports versions.Level
}

func (s Self) caller(to string) *linkpb.Caller {
	return &linkpb.Caller{
		Protocol: protocol, Format: s.Supports.Format, Semantics: s.Supports.Semantics,
		Region: s.Region, Incarnation: s.Incarnation, Founders: s.Founders, To: to,
	}
}

func memberOf(c *linkpb.Caller) member.Member {
	return member.Of(vclock.Origin{Region: c.GetRegion(), Incarnation: c.GetIncarnation()})
}

// areNames reports whether names from the other end are safe to repeat in logs and alarms.
func areNames(names ...string) bool {
	return len(names) <= 2+membership.MaxMembers && !slices.ContainsFunc(names, func(name string) bool { return event.CheckName("region", name) != nil })
}

// check returns a refusal unless the caller meant to reach this region, and belongs to its mesh.
func (s Self) check(c *linkpb.Caller) error {
	switch peer := c.GetRegion(); {
	case !areNames(append([]string{peer, c.GetTo()}, c.GetFounders()...)...):
		return transport.Refuse("the other end did not introduce itself as a region")
	case c.GetProtocol() != protocol:
		return transport.Refuse("%s speaks join protocol %d, and %s speaks %d; upgrade the older", peer, c.GetProtocol(), s.Region, protocol)
	case c.GetTo() != s.Region:
		return transport.Refuse("the address that %s has for %s leads to %s; correct its peers", peer, c.GetTo(), s.Region)
	case len(c.GetFounders()) > 0 && !slices.Equal(c.GetFounders(), s.Founders):
		return errOtherMesh(peer, c.GetFounders(), s.Region, s.Founders)
	}
	return nil
}

func errOtherMesh(a string, ofA []string, b string, ofB []string) error {
	return transport.Refuse("%s belongs to the mesh [%s], and %s to another, [%s]; correct `peers`, or start the stray one on an empty data_dir with `join: true`",
		a, strings.Join(ofA, ", "), b, strings.Join(ofB, ", "))
}
