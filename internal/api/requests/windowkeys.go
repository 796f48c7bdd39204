package requests

import (
	"cmp"
	"context"
	"encoding/base64"

	"replicator/internal/base/wire"
	"replicator/internal/feed"
	"replicator/internal/feed/await"
	"replicator/internal/fold/provisional/windowview"
)

// WindowKeyList asks for one page of a window rule's keys.
type WindowKeyList struct {
	Name string
	// Prefix is what the first part of a key begins with.
	Prefix string
	Page   string
	Limit  int
	After  await.After
}

// WindowKeys returns one page of the keys that a rule has results for.
func (h *Handler) WindowKeys(ctx context.Context, q WindowKeyList) (wire.WindowKeys, error) {
	out := wire.WindowKeys{KeyPaths: []string{}}
	from, err := base64.RawURLEncoding.DecodeString(q.Page)
	if err != nil {
		return out, errPage
	}
	var next []byte
	err = h.readWindows(ctx, q.Name, q.Limit, q.After, func() (err error) {
		out.Keys, next, err = h.WindowView.Keys(ctx, windowview.KeyQuery{
			Name: q.Name, Prefix: q.Prefix, From: from, Limit: cmp.Or(q.Limit, feed.DefaultLimit), MaxBytes: feed.MaxPageBytes,
		})
		return err
	})
	if rule := h.Fold.Progress().Rules.Windows[q.Name]; rule != nil {
		for _, path := range rule.Input.Key {
			out.KeyPaths = append(out.KeyPaths, path.String())
		}
	}
	out.Next = base64.RawURLEncoding.EncodeToString(next)
	return out, err
}
