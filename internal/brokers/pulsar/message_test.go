package pulsar

import "testing"

// Were an identity to change, a message that is delivered again after an upgrade would count twice.
func TestIdentitiesKeepTheirForm(t *testing.T) {
	place, identity := identify("persistent://a/b/c", position{12, 345, 6}, 1772366400000, 0xabc, "writer")
	if place != "persistent://a/b/c 12:345:6" || identity != place+" 1772366400000 00000abc writer" {
		t.Errorf("the place is %q, and the identity %q", place, identity)
	}
}
