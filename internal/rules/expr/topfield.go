package expr

// TopField returns the key of data that the path begins with, if it has one, and whether the path ends there.
func (p *Path) TopField() (name string, whole bool) {
	if p.root != "data" || len(p.steps) == 0 {
		return "", false
	}
	return p.steps[0].name, len(p.steps) == 1
}
