package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"replicator/internal/cli/fileimport"
)

// transfer reads until the command is interrupted, and shows a bar on a terminal.
type transfer struct {
	publishProgress
	cmd         *cobra.Command
	from        io.Reader
	verb, name  string
	done, total int64
}

func showTransfer(cmd *cobra.Command, verb, name string, total int64, from io.Reader) *transfer {
	t := &transfer{cmd: cmd, from: from, verb: verb, name: name, total: total}
	if isTerminalFile(cmd.ErrOrStderr()) {
		t.out = cmd.ErrOrStderr()
	}
	return t
}

func (t *transfer) Read(p []byte) (int, error) {
	if err := t.cmd.Context().Err(); err != nil {
		return 0, err
	}
	n, err := t.from.Read(p)
	t.done += int64(n)
	if t.out != nil {
		t.update(fileimport.Stage(t.verb), t.name, t.done, t.total)
	}
	return n, err
}

// readBackup calls read with a backup file, or with standard input for -.
func readBackup(cmd *cobra.Command, verb, path string, read func(io.Reader) error) error {
	from, size := cmd.InOrStdin(), int64(-1)
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		from = f
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			size = info.Size()
		}
	}
	shown := showTransfer(cmd, verb, path, size, from)
	defer shown.clear()
	return read(shown)
}
