package checker

import (
	"fmt"
	"hash/fnv"
	"strings"

	"github.com/tidwall/gjson"
)

// results is what the regions were seen to conclude.
type results struct {
	// late has the events in sys.late, by rule.
	late map[string]*set
	// overtaken has the events that settled after one of their stream with a later stamp, and so were late.
	overtaken set
	// losers has the writes that lost, and compensated those that were compensated.
	losers, compensated set
	// lostWrites has the losers under the manual policy, each with its place.
	lostWrites map[string]bool
	// decided has the ids of the commands whose decisions have settled, and stranded of those in sys.rejected.
	decided, stranded map[string]bool
	// homes has the region that gave a derived event with scope=home, by stream and id.
	homes map[string]int
	// emitted has the last revision in a window's stream.
	emitted map[windowID]revision
	// first has the count in revision 0, and partial the windows whose last revision names a missing member.
	first   map[windowID]int64
	partial map[windowID]bool
	// closed has the values of each revision that was read, and closedOrder their order.
	closed      map[closedID]string
	closedOrder []closedID
	// settledKeys has the writes that were read as the settled value of a key.
	settledKeys set
	// courses is by the id of a saga's instance.
	courses map[string]course
	// reports has what sys.conflicts says of each key, and joins what each join has emitted.
	reports map[keyID][]string
	joins   map[string]*joined
	// digests has the digest of a stream, or of all published ones, at each count.
	digests map[digestID]sighting
}

func newResults() results {
	return results{
		late: map[string]*set{}, homes: map[string]int{}, emitted: map[windowID]revision{},
		closed: map[closedID]string{}, digests: map[digestID]sighting{}, lostWrites: map[string]bool{},
		decided: map[string]bool{}, stranded: map[string]bool{}, reports: map[keyID][]string{}, joins: map[string]*joined{},
		courses: map[string]course{}, first: map[windowID]int64{}, partial: map[windowID]bool{},
	}
}

// takeDerived judges one event of a derived stream.
func (r *Reader) takeDerived(raw []byte) {
	c, s := r.c, r.stream
	id := gjson.GetBytes(raw, "id").Str
	if r.ids[id] {
		c.found.add(Once, "%s got event %s of %s twice", r, id, s.name)
	}
	r.ids[id] = true
	if r.Home {
		if home, ok := c.results.homes[s.name+" "+id]; ok && home != r.region && len(c.regions[home].ended)+len(c.regions[r.region].ended) == 0 {
			c.found.add(Once, "event %s of %s has two homes: %s and %s", id, s.name, c.cfg.Regions[home], c.cfg.Regions[r.region])
		}
		c.results.homes[s.name+" "+id] = r.region
	}
	if !r.whole() {
		return
	}
	h := fnv.New64a()
	h.Write(raw)
	if r.count == len(s.hashes) {
		s.hashes = append(s.hashes, h.Sum64())
		c.learn(s.name, gjson.ParseBytes(raw))
	} else if s.hashes[r.count] != h.Sum64() {
		c.found.add(r.blame(), "%s got at place %d of %s an event that differs from the one read there before: %s", r, r.count, s.name, excerpt(raw))
	}
	r.advance()
}

// learn takes in a derived event that nobody has read before.
func (c *Checker) learn(stream string, e gjson.Result) {
	switch stream {
	case "sys.late":
		rule := strings.TrimPrefix(e.Get("data.rule").Str, "windows.")
		if n, ok := c.number(e.Get("data.event").Raw); ok {
			if c.results.late[rule] == nil {
				c.results.late[rule] = &set{}
			}
			c.results.late[rule].add(n)
		}
	case "sys.rejected":
		c.results.stranded[e.Get("data.event.data.command").Str] = true
	case "sys.conflicts":
		c.learnReport(e)
		if n, ok := c.number(e.Get("data.loser").Raw); ok {
			// A person may choose an event that lost to a rival decision. That is a new write, which can lose too.
			policy, write := c.keyed(n).Policy, e.Get("data.loser").Raw
			if c.results.losers.has(n) && policy != "fields" && (policy != "manual" || c.results.lostWrites[write]) {
				c.found.add(Once, "%s is recorded as a loser twice", c.describe(n))
			}
			c.results.losers.add(n)
			if policy == "manual" {
				c.results.lostWrites[write] = true
			}
		}
	case "sys.compensations":
		n, ok := c.number(fmt.Sprintf(`{"id":%q}`, e.Get("causationid").Str))
		if !ok {
			c.found.add(Once, "a compensation answers no write that was sent: %s", excerpt([]byte(e.Raw)))
			return
		}
		if c.results.compensated.has(n) && c.keyed(n).Policy != "fields" {
			c.found.add(Once, "%s was compensated twice", c.describe(n))
		}
		c.results.compensated.add(n)
	default:
		if name, ok := strings.CutPrefix(stream, "window."); ok {
			c.learnWindow(name, e)
		}
		for _, j := range c.cfg.Joins {
			if stream == "join."+j.Name {
				c.learnJoin(j, e)
			}
		}
	}
}
