package webhook

import (
	"cmp"
	"fmt"

	"replicator/internal/base/units"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/feed/groups"
)

func (e *Endpoint) groupID() groups.ID {
	return groups.ID{Stream: e.Stream, Name: groups.WebhookPrefix + e.Name}
}

// groupSettings leaves nothing out, so a key that is taken out of the file goes back to its default.
func (e *Endpoint) groupSettings() groups.Settings {
	g := e.Group
	s := wire.GroupSettings{
		Types: append([]string{}, g.Types...), Scope: "all", Order: "live", From: "start",
		Lease:         units.FormatDuration(cmp.Or(g.Lease, groups.DefaultLease)),
		MaxDeliveries: cmp.Or(g.MaxDeliveries, groups.DefaultDeliveries),
		DeadLetter:    cmp.Or(g.DeadLetter, event.RejectedStream),
	}
	if g.Home {
		s.Scope = "home"
	}
	if g.Settled {
		s.Order = "settled"
	}
	if g.FromEnd {
		s.From = "end"
	}
	return groups.Settings{GroupSettings: s}
}

// CheckGroup refuses settings that no group can have.
func (e *Endpoint) CheckGroup() error {
	if err := e.groupSettings().Check(e.groupID()); err != nil {
		return fmt.Errorf("webhook %s: %w", e.Name, err)
	}
	return nil
}
