package wire

// Stranded is the progress of publishing again what lay past the cut of a removed region.
type Stranded struct {
	// Left counts the events that have been found and not yet dealt with.
	Left      uint64 `json:"left"`
	Published uint64 `json:"published"`
	// Reported counts those that go to sys.rejected instead.
	Reported uint64 `json:"reported"`
}
