package salvage

import (
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
)

// source gives batches in a causal order, and then nil.
type source interface {
	Next() (*batch.Batch, error)
}

// voided gives the batches that a journal holds past its cuts, by stamp.
type voided struct {
	readers []*journal.Reader
	next    []*batch.Batch
}

func readVoided(j *journal.Journal) *voided {
	readers := j.Voided()
	return &voided{readers, make([]*batch.Batch, len(readers))}
}

func (v *voided) Next() (first *batch.Batch, err error) {
	from := 0
	for i, r := range v.readers {
		if v.next[i] == nil && r != nil {
			v.next[i], err = r.Next()
			if err != nil {
				return nil, err
			} else if v.next[i] == nil {
				v.readers[i] = nil
			}
		}
		if b := v.next[i]; b != nil && (first == nil || b.Place(0).Compare(first.Place(0)) < 0) {
			first, from = b, i
		}
	}
	if first != nil {
		v.next[from] = nil
	}
	return first, nil
}
