// Package dedup forwards to the library in next and to the journal's identities, until their users import those.
package dedup

import (
	dedup "replicator/dedup/next"
	"replicator/internal/journal/identities"
)

type (
	Options = dedup.Options
	Index   = identities.Index
	Twin    = identities.Twin
)

var (
	ErrDamaged = dedup.ErrDamaged
	Open       = identities.Open
	Verify     = identities.Verify
)
