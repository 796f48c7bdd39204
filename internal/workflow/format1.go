package workflow

// bounded is false until the mesh has switched to format 2, since the first release must be able to open
// the store. There an instance holds all its data, and no checkpoint falls within a batch.
func (t *table) bounded() bool { return t.format >= 2 }
