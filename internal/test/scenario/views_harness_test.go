package scenario

import (
	"slices"
	"strings"
	"time"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

// byHandOnly has the members write leases, and leaves it to the test when one is away, however it pushes the clock.
const byHandOnly = "suspend_after: 1h\n"

// without lists the regions, or their nodes, other than one.
func (u users) without(region string) []string {
	return slices.DeleteFunc(slices.Clone(u.regions), func(name string) bool { return regionOf(name) == region })
}

// awayIs checks who the regions settle without.
func (u users) awayIs(regions []string, away ...string) func() error {
	return func() error {
		for _, region := range regions {
			status, err := u.clients[region].Status(u.t.Context())
			if err != nil || !slices.Equal(status.Away, away) {
				return unless(false, "%s has %v away (%v), want %v", region, status.Away, err, away)
			}
		}
		return nil
	}
}

// suspend holds a region away, and returns once the others know.
func (u users) suspend(region string) {
	u.t.Helper()
	others := u.without(region)
	_, err := u.clients[others[0]].SuspendRegion(u.t.Context(), region, client.SuspendOptions{Timeout: meshtest.Patience})
	must(u.t, err)
	u.eventually(u.awayIs(others, region))
}

// resume returns once a region that was held away has been readmitted.
func (m *mesh) resume(region string) {
	m.t.Helper()
	_, err := m.clients[m.without(region)[0]].ResumeRegion(m.t.Context(), region, client.ChangeOptions{Timeout: meshtest.Patience})
	must(m.t, err)
	m.clock.push(time.Second) // of the wait before readmission
	m.eventually(m.awayIs(m.regions))
}

// hasSettled checks that a region's settled feed of a stream is just these events, in this order.
func (u users) hasSettled(region, stream string, ids ...string) func() error {
	return func() error {
		got := u.ids(region, stream, client.Query{Settled: true})
		return unless(slices.Equal(got, ids), "%s has settled %q of %s, want %q", region, got, stream, ids)
	}
}

// viewChanges lists the suspensions and readmissions, as "KIND REGION".
func (u users) viewChanges(region string) (all []string) {
	u.t.Helper()
	page, err := u.clients[region].Changes(u.t.Context(), client.ChangesQuery{})
	must(u.t, err)
	for _, c := range page.Changes {
		if strings.HasSuffix(c.Kind, "-suspended") || strings.HasSuffix(c.Kind, "-readmitted") {
			all = append(all, c.Kind+" "+c.Subject)
		}
	}
	return all
}

// only returns users whose checks are about the space-separated regions.
func (u users) only(regions string) users {
	u.regions = strings.Fields(regions)
	return u
}
