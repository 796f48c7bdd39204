package region

import (
	"cmp"
	"context"
	"encoding/base64"

	"replicator/internal/base/wire"
	"replicator/internal/fold/provisional/windowview"
)

// WindowKeyList asks for one page of a window rule's keys.
type WindowKeyList struct {
	Name string
	// Prefix is what the first part of a key begins with.
	Prefix string
	Page   string
	Limit  int
	After  After
}

// WindowKeys returns one page of the keys that a rule has results for.
func (r *Region) WindowKeys(ctx context.Context, q WindowKeyList) (wire.WindowKeys, error) {
	out := wire.WindowKeys{KeyPaths: []string{}}
	from, err := base64.RawURLEncoding.DecodeString(q.Page)
	if err != nil {
		return out, errPage
	}
	var next []byte
	err = r.readWindows(ctx, q.Name, q.Limit, q.After, func() (err error) {
		out.Keys, next, err = r.windows.Keys(ctx, windowview.KeyQuery{
			Name: q.Name, Prefix: q.Prefix, From: from, Limit: cmp.Or(q.Limit, DefaultLimit), MaxBytes: MaxPageBytes,
		})
		return err
	})
	if rule := r.fold.Progress().Rules.Windows[q.Name]; rule != nil {
		for _, path := range rule.Input.Key {
			out.KeyPaths = append(out.KeyPaths, path.String())
		}
	}
	out.Next = base64.RawURLEncoding.EncodeToString(next)
	return out, err
}
