package windowview

import (
	"bytes"
	"context"
	"errors"

	"replicator/internal/fold"
	"replicator/internal/fold/windows"
	"replicator/internal/rules/expr"
)

// KeyQuery selects keys of one rule.
type KeyQuery struct {
	Name string
	// Prefix is what the first part begins with, and From the first key that is wanted, as it is stored.
	Prefix          string
	From            []byte
	Limit, MaxBytes int
}

// Keys returns the keys that have settled or unsettled events, and the From of the next page, or nil.
// It seeks from one key to the next, so its work does not grow with the number of results.
func (v *View) Keys(ctx context.Context, q KeyQuery) (keys [][]string, next []byte, err error) {
	prefix := expr.JoinKey([]string{q.Prefix})
	prefix = prefix[:len(prefix)-1] // without the end of the part
	from, size := q.From, 0
	if bytes.Compare(from, prefix) < 0 {
		from = prefix
	}
	for more := true; more && err == nil; {
		read := func(state fold.View) error {
			return withTask(state, q.Name, func(task *windows.Task) error {
				for range keysAtOnce {
					key, err := v.nextKey(task, q.Name, from)
					more = err == nil && key != nil && bytes.HasPrefix(key, prefix)
					if !more {
						return err
					}
					if len(keys) == q.Limit || size >= q.MaxBytes {
						next, more = key, false
						return nil
					}
					keys = append(keys, expr.SplitKey(key))
					size += len(key)
					from = append(bytes.Clone(key), 0)
				}
				return nil
			})
		}
		err = errors.Join(ctx.Err(), v.Locked(func() error { return v.WithFold(v.fold.Exclusive, read) }))
	}
	return keys, next, err
}

// nextKey returns the first key from the given one on, settled or not.
func (v *View) nextKey(task *windows.Task, name string, from []byte) ([]byte, error) {
	key, err := task.NextKey(from)
	if unsettled := v.nextUnsettled(name, from); key == nil || unsettled != nil && bytes.Compare(unsettled, key) < 0 {
		key = unsettled
	}
	return key, err
}
