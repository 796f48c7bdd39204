package feed

import (
	"cmp"
	"context"
	"slices"

	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// At calls use with the index of each dot whose event the stream still has, and unpacks a batch once
// for them all. In a derived stream a dot's number is a position. raw is valid only during the call.
func (s Source) At(ctx context.Context, stream string, dots []vclock.Dot, use func(i int, raw []byte, at vclock.Place)) error {
	if derived.Is(stream) {
		return s.derivedAt(stream, dots, use)
	}
	order := make([]int, len(dots))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		return cmp.Or(dots[i].Origin.Compare(dots[j].Origin), cmp.Compare(dots[i].Seq, dots[j].Seq))
	})
	for len(order) > 0 {
		used := 0
		_, err := s.Journal.Unpack(ctx, dots[order[0]], func(b *batch.Batch, events [][]byte) {
			for _, i := range order {
				if dots[i].Origin != b.Origin || dots[i].Seq > b.Last().Seq {
					return
				}
				k := int(dots[i].Seq - b.First)
				use(i, events[k], b.Place(k))
				used++
			}
		})
		if err != nil {
			return err
		}
		order = order[max(1, used):]
	}
	return nil
}

func (s Source) derivedAt(stream string, dots []vclock.Dot, use func(i int, raw []byte, at vclock.Place)) error {
	for i, d := range dots {
		err := s.Fold.View(func(v fold.View) error {
			return v.Derived.Scan(stream, d.Seq-1, d.Seq, func(raw []byte, at vclock.Place) bool {
				use(i, raw, at)
				return false
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
