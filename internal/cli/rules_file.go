package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"replicator/client"
	"replicator/internal/rules"
)

// checkedRules reads and validates a rules file. The region validates
// the rules too, but its errors cannot name the user's file or lines.
func checkedRules(cmd *cobra.Command, c *client.Client, path string) (*rules.Rules, error) {
	file, err := openRules(path, cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	// The first pass needs no server; the second knows the members.
	if _, err := file.parse(nil); err != nil {
		return nil, err
	}
	status, err := c.Status(cmd.Context())
	if err != nil {
		return nil, err
	}
	parsed, refusal := file.parse(status.Members)
	if refusal == nil {
		return parsed, nil
	}
	// The rules in force may name a region that has been removed since.
	inForce, err := c.Rules(cmd.Context())
	if err != nil {
		return nil, refusal
	}
	return file.parse(rules.Nameable(status.Members, inForce.Document))
}

// rulesFile is a rules document, with the directory that its schema files are relative to.
type rulesFile struct {
	name, dir string
	text      []byte
}

func openRules(path string, stdin io.Reader) (f rulesFile, err error) {
	if path == "-" {
		f.name = "standard input"
		f.text, err = readForRules(stdin)
	} else {
		f.name, f.dir = path, filepath.Dir(path)
		f.text, err = readFileForRules(path)
	}
	if err != nil {
		return f, fmt.Errorf("reading the rules: %w", err)
	}
	return f, nil
}

func (f rulesFile) parse(members []string) (*rules.Rules, error) {
	return rules.Parse(f.name, f.text, rules.Options{Members: members, ReadFile: func(name string) ([]byte, error) {
		if !filepath.IsAbs(name) {
			name = filepath.Join(f.dir, name)
		}
		return readFileForRules(name)
	}})
}

// readForRules stops one byte past the limit, which the parser then reports.
func readForRules(r io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(r, rules.MaxBytes+1))
}

func readFileForRules(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return readForRules(f)
}
