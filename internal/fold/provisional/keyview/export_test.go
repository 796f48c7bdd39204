package keyview

func (v *View) Unpacks() int { return v.unpacks }
