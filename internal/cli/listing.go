package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

// listPage is how many keys or conflicts are asked for, and aligned, at a time.
const listPage = 1000

// listing prints a list that comes in pages, of which it holds one at a time.
type listing[T any] struct {
	header []string
	none   string
	row    func(T) []string
	page   func(ctx context.Context, page string, limit int) (items []T, next string, err error)
}

// print prints at most limit items, or all if that is 0. In JSON each has a line.
func (l listing[T]) print(cmd *cobra.Command, limit int, asJSON bool) error {
	rows, printed := [][]string{l.header}, 0
	for next, more := "", true; more; more = next != "" && (limit == 0 || printed < limit) {
		var items []T
		var err error
		items, next, err = l.page(cmd.Context(), next, min(listPage, cmp.Or(max(0, limit-printed), listPage)))
		if err != nil {
			return err
		}
		for _, item := range items {
			if !asJSON {
				rows = append(rows, l.row(item))
			} else if err := printJSON(cmd.OutOrStdout(), item); err != nil {
				return err
			}
		}
		printed += len(items)
		if len(items) > 0 && !asJSON {
			if err := printTable(cmd.OutOrStdout(), rows); err != nil {
				return err
			}
			rows = nil
		}
	}
	if printed == 0 && !asJSON {
		fmt.Fprintln(cmd.ErrOrStderr(), l.none)
	}
	return nil
}
