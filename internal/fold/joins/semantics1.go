package joins

// Where Take stops decides the order of reports among rules in sys.rejected and sys.late, and the
// number of steps decides when a rule has read its history. So semantics 1 keeps both. It also
// stores nothing about an arrival that is half done.
var firstPace = pace{limit: 4 << 20, whole: true, eventsOnly: true}

func (t *Task) takingPace() pace {
	if t.Semantics < 2 {
		return firstPace
	}
	return t.currentPace()
}

func (t *Task) backlogPace() pace {
	if t.Semantics < 2 && t.reading {
		return firstPace
	}
	p := t.currentPace()
	p.whole = t.Semantics < 2
	return p
}
