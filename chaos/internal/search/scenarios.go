package search

// Scenario bounds the histories of a search. Regions are named by letters, from a on.
type Scenario struct {
	Name     string
	Founders int
	// Ahead says by how much each region's clock runs ahead.
	Ahead [maxRegions]int
	// Opening lists groups of regions. Before the search, each in turn is left to itself, and changes the view to suit.
	Opening []string

	// Batches bounds what is written after the opening, and the three others its kinds.
	Batches, Events, Ticks, Ballots int
	// Openers may open ballots, and Wanted lists whom they may want to be away.
	Openers string
	Wanted  []string
	// Queued lets a vote be written later than it was decided on, when its author holds more.
	Queued bool

	// Lost are removed, by force if they are no minority. Region a is never among them.
	Lost string
	// Adders may add one more region.
	Adders string
}

func (s *Scenario) regions() int {
	if s.Adders != "" {
		return s.Founders + 1
	}
	return s.Founders
}

// Scenarios returns the searches that check the protocol.
func Scenarios() []Scenario {
	ahead := [maxRegions]int{0, 2, 0}
	return []Scenario{
		{Name: "suspend", Founders: 3, Ahead: ahead, Batches: 6, Events: 1, Ticks: 1, Ballots: 1, Openers: "a", Wanted: []string{"c"}},
		{Name: "queued", Founders: 3, Batches: 6, Events: 1, Ballots: 1, Openers: "a", Wanted: []string{"c"}, Queued: true},
		{Name: "rivals", Founders: 3, Batches: 7, Ballots: 2, Openers: "ac", Wanted: []string{"b"}},
		{Name: "readmit", Founders: 3, Ahead: ahead, Opening: []string{"ab"}, Batches: 5, Events: 1, Ticks: 1, Ballots: 1, Openers: "a", Wanted: []string{""}},
		{Name: "late", Founders: 3, Ahead: ahead, Opening: []string{"ab"}, Batches: 4, Events: 2, Ticks: 3},
		{Name: "remove", Founders: 3, Batches: 6, Ticks: 1, Ballots: 1, Openers: "ac", Wanted: []string{"b"}, Lost: "c"},
		{Name: "remove-present", Founders: 3, Opening: []string{"ac"}, Batches: 5, Ticks: 1, Ballots: 1, Openers: "b", Wanted: []string{""}, Lost: "c"},
		{Name: "force", Founders: 3, Batches: 6, Events: 1, Ballots: 2, Openers: "ab", Wanted: []string{"a", ""}, Lost: "bc"},
		{Name: "add", Founders: 3, Batches: 6, Ticks: 2, Ballots: 1, Openers: "a", Wanted: []string{"c"}, Adders: "b"},
	}
}
