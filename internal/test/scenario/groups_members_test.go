package scenario

import (
	"strings"
	"testing"

	"replicator/client"
)

// lose stops c once a and b hold all that it has written, and removes it with a as its heir.
func (m *mesh) lose() {
	m.t.Helper()
	m.publish("c", "last", events("words"), client.WithAck(client.AckAll))
	must(m.t, m.Stop("c"))
	m.among("a b")
	m.operate("a", "region remove c --heir a", 0)
}

func TestAnHeirTakesOverTheGroupsOfARemovedRegion(t *testing.T) {
	m := start(t, "a b c")
	home := client.GroupSettings{Scope: "home", MaxDeliveries: 1}
	ours, theirs := m.group("a", "s", "crew").set(home), m.group("c", "s", "crew").set(home)
	onlyThere := m.group("c", "s", "there").set(home)
	everything := m.group("c", "s", "everything").set(client.GroupSettings{})
	onlyHere := m.group("a", "t", "here").set(home)

	m.publish("c", "s", lettered("d-done", "l-leased", "p-poison", "l-behind"), client.WithAck(client.AckAll))
	got := theirs.takes("d-done", "l-leased", "p-poison")
	theirs.ack(got.receipts("d-done"))
	theirs.nack(got.receipts("p-poison"), 0, "")
	onlyThere.finishes(4)
	everything.finishes(4)
	m.publish("c", "s", lettered("unread"), client.WithAck(client.AckAll))
	m.publish("c", "t", events("nobody's"), client.WithAck(client.AckAll))
	m.publish("b", "s", lettered("b's"), client.WithAck(client.AckAll))
	m.publish("a", "s", lettered("a-done", "own"))
	ours.ack(ours.takes("a-done", "own").receipts("a-done"))
	onlyHere.takes()
	m.lose()

	ours = m.group("a", "s", "crew")
	wantIDs(t, "the heir's group", sorted(ours.gets(2).ids()), "l-leased", "unread")
	must(t, m.Restart("a"))
	m.among("a b")
	ours = m.group("a", "s", "crew")
	done := ours.finishes(4)
	wantIDs(t, "after a restart", sorted(done), "l-behind", "l-leased", "own", "unread")
	wantIDs(t, "the last of a subject", done[3:], "l-behind")
	m.operate("a", "resend s crew "+ours.letters(1)[0].ID, 0)
	wantIDs(t, "the removed region's dead letter", ours.finishes(1), "p-poison")

	wantIDs(t, "a group of every home", sorted(m.group("a", "s", "everything").finishes(4)), "a-done", "b's", "own", "unread")
	wantIDs(t, "a group that the removed region lacked", m.group("a", "t", "here").finishes(1), "nobody's")
	adopted := m.group("a", "s", "there")
	wantIDs(t, "a group that the heir lacked", adopted.finishes(1), "unread")
	wantIDs(t, "once it is made here", adopted.set(home).finishes(2), "a-done", "own")
	_, err := m.clients["b"].Group(t.Context(), client.GroupRef{Stream: "s", Name: "there"})
	wantRefusal(t, err, 404)
	m.eventually(func() error {
		listed := m.operate("b", "consumers s", 0)
		return unless(strings.Count(listed, " a ") == 3 && !strings.Contains(listed, " c "), "b lists\n%s", listed)
	})
}

func TestGroupsComeBackFromABackup(t *testing.T) {
	m := start(t, "a")
	m.publish("a", "s", lettered("x1", "y1", "z1"))
	g := m.group("a", "s", "crew").set(client.GroupSettings{MaxDeliveries: 1})
	got := g.takes("x1", "y1", "z1")
	g.ack(got.receipts("y1"))
	g.nack(got.receipts("z1"), 0, "")
	m.restoreOver("a", m.backUp("a"))
	must(t, m.Restart("a"))
	g.takes("x1")
	g.letters(1)
}
