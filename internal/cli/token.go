package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"replicator/internal/api/access"
	"replicator/internal/cli/setup"
)

func newToken() *cobra.Command {
	return group("token", "Make, list and revoke the tokens in a mesh's folder, or in one file", newTokenNew(), newTokenList(), newTokenRevoke())
}

func newTokenNew() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "new (DIR | FILE) NAME",
		Short:   "Make a token, and print it this once",
		Long:    "Make a token, add its hash to every node's tokens.yaml in DIR, or to FILE, and print it this once.",
		Example: "  replicator token new mesh shop --role write --streams orders,payments > shop.token",
		Args:    needs(2, 2, "name the mesh's folder or a tokens file, and the token, like: token new mesh shop --role write"),
	}
	flags := cmd.Flags()
	roleName := flags.String("role", "read", "read, write or admin; each includes those before it")
	streamLists := flags.StringArray("streams", nil, "limit it to these `STREAMS`, with commas between (default: all)")
	asJSON := flags.Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		role, err := access.ParseRole(*roleName)
		if err != nil {
			return usagef("--role: %w", err)
		}
		streams := slices.Compact(slices.Sorted(slices.Values(listed(*streamLists))))
		if flags.Changed("streams") && len(streams) == 0 {
			return usagef("--streams is empty; name some, or leave it out for all of them")
		}
		token, entry, err := access.NewToken(args[1], role, streams)
		if err != nil {
			return usageError{err}
		}
		tokens, err := setup.OpenTokens(args[0])
		if err != nil {
			return err
		}
		defer tokens.Close()
		if err := tokens.Add(entry); err != nil {
			return err
		}
		_ = printLines(cmd.ErrOrStderr(), fmt.Sprintf("Added %s to %s. It is shown this once. %s", entry.Name, filesText(tokens.Paths), reloadAdvice))
		if *asJSON {
			row := tokenRowOf(setup.Token{Entry: entry, Paths: tokens.Paths})
			row.Token = token
			return printJSON(cmd.OutOrStdout(), row)
		}
		return printLines(cmd.OutOrStdout(), token)
	}
	return cmd
}

type tokenRow struct {
	Name    string   `json:"name"`
	Role    string   `json:"role"`
	Streams []string `json:"streams,omitempty"`
	Files   []string `json:"files"`
	Token   string   `json:"token,omitempty"`
}

func tokenRowOf(t setup.Token) tokenRow {
	return tokenRow{Name: t.Name, Role: t.Role.String(), Streams: t.Streams, Files: t.Paths}
}

func newTokenList() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list (DIR | FILE)",
		Short: "List the tokens' names, roles and streams",
		Args:  needs(1, 1, "name the mesh's folder or a tokens file"),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		tokens, err := setup.OpenTokens(args[0])
		if err != nil {
			return err
		}
		defer tokens.Close()
		list, err := tokens.List()
		if err != nil {
			return err
		}
		rows := []tokenRow{}
		table := [][]string{{"NAME", "ROLE", "STREAMS", "IN"}}
		for _, t := range list {
			where := "every file"
			if len(t.Paths) < len(tokens.Paths) {
				where = "only " + strings.Join(t.Paths, ", ")
			}
			rows = append(rows, tokenRowOf(t))
			table = append(table, []string{t.Name, t.Role.String(), cmp.Or(strings.Join(t.Streams, ","), "*"), where})
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), map[string]any{"tokens": rows})
		}
		return printTable(cmd.OutOrStdout(), table)
	}
	return cmd
}

func newTokenRevoke() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke (DIR | FILE) NAME",
		Short: "Take a token out of the files",
		Args:  needs(2, 2, "name the mesh's folder or a tokens file, and the token, like: token revoke mesh shop"),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		tokens, err := setup.OpenTokens(args[0])
		if err != nil {
			return err
		}
		defer tokens.Close()
		changed, err := tokens.Revoke(args[1])
		if err != nil {
			return err
		}
		return printWritten(cmd, *asJSON, changed, "Until a node reloads, it still takes the token. "+reloadAdvice)
	}
	return cmd
}

func filesText(paths []string) string {
	if len(paths) == 1 {
		return paths[0]
	}
	return fmt.Sprintf("%d files", len(paths))
}
