package requests

import "replicator/internal/base/wire"

// Status returns the region's view of the mesh.
func (h *Handler) Status() wire.Status {
	_ = h.Writer.CheckStall() // for its alarm
	progress, computing := h.Fold.Progress(), []wire.Computation{}
	for _, c := range progress.Computing {
		computing = append(computing, wire.Computation{Rule: c.Rule, Events: c.Events, Reached: c.Reached.Time()})
	}
	watermarks, omissions := []wire.Watermark{}, h.WindowView.Omissions()
	for _, w := range h.Fold.Watermarks() {
		described := h.describeWatermark(w)
		if o, isWindow := omissions[w.Rule]; isWindow {
			described.LeftOut, described.Unread = &o.LeftOut, o.Unread
		}
		watermarks = append(watermarks, described)
	}
	settled, _ := progress.Heads.Totals()
	held, _ := h.Journal.Heads().Totals()
	return h.withCluster(h.withFreshness(wire.Status{
		Region: h.Self.Region, Epoch: progress.Roster.Epoch, Members: progress.Roster.Members.Regions(),
		Away: h.Waiter.Away().Regions(), Absences: h.describeAbsences(progress),
		Removing: progress.Roster.Members.Meet(h.Links.Fenced()).Regions(), Standby: h.Members.Standby(), Peers: h.Links.Peers(), Versions: h.describeVersions(),
		UnsettledEvents: held - settled, WaitingFor: h.Waiter.WaitingFor(), Alarms: h.Alarms.List(h.NodeAlarms.List()...), Computing: computing, Watermarks: watermarks,
		OldestHold: h.OldestHold(), Stranded: h.Salvage.Status(), Sources: h.Bridge.Sources(), Sinks: h.Bridge.Sinks(), Webhooks: h.Webhooks.Status(),
	}))
}

func (h *Handler) withCluster(s wire.Status) wire.Status {
	if h.Participant != nil {
		s.Node, s.Leader = h.Participant.Node().Name(), h.Participant.Node().Leader()
	}
	return s
}

func (h *Handler) withFreshness(s wire.Status) wire.Status {
	summary := h.Meter.Summary()
	s.TimeInQueueSeconds, s.EventsPerSecond = summary.FoldSeconds, summary.Rates[s.Region]
	s.Behind = summary.Behind
	for i, p := range s.Peers {
		s.Peers[i].EventsPerSecond = summary.Rates[p.Region]
	}
	return s
}
