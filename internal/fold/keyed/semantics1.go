package keyed

// bounded is false under semantics 1, whose results and stored forms are fixed. There a batch is one step
// whatever it costs, every record has its events whole, and the marks of compensations stay for good.
func (t *Task) bounded() bool { return t.out.Semantics >= 2 }
