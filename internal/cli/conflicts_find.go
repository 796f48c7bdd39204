package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"replicator/client"
)

func namesConflict(_ *cobra.Command, args []string) error {
	if len(args) < 1 || len(args) > 2 || slices.Contains(args, "") {
		return usagef("name a conflict by its id, or an open one by its stream and key; `conflicts list` shows them")
	}
	return nil
}

// conflictID returns the id that is given, or that of a key's open conflict.
func conflictID(ctx context.Context, c *client.Client, args []string) (string, error) {
	if len(args) == 1 {
		return args[0], nil
	}
	stream, key := args[0], args[1]
	for q := (client.ConflictsQuery{Stream: stream, Limit: listPage}); ; {
		page, err := c.Conflicts(ctx, q)
		if err != nil {
			return "", err
		}
		for _, conflict := range page.Conflicts {
			if conflict.Key == key {
				return conflict.ID, nil
			}
		}
		q.Page = page.Next
		if q.Page == "" {
			return "", fmt.Errorf("the key %q of %s has no open conflict; one opens once its writes have settled, and `conflicts list --state resolved` shows earlier ones", key, stream)
		}
	}
}
