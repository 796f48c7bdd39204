package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"replicator/internal/cli/fileimport"
	"replicator/internal/datadir/backup"
	"replicator/internal/storage/disk"
)

func newBackup() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save all that a running region holds",
		Long:  "Save a consistent, checksummed copy of a running region to FILE, or to standard output for -. FILE appears only once it is whole and verified.",
		Args:  cobra.ExactArgs(1),
	}
	remote := addRemoteFlags(cmd)
	force := cmd.Flags().Bool("force", false, "replace FILE if it exists")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path, size := args[0], int64(0)
		c, err := remote.client()
		if err != nil {
			return err
		}
		defer c.Close()
		download := func(w io.Writer) error {
			var body io.ReadCloser
			body, size, err = c.Backup(cmd.Context())
			if err != nil {
				return err
			}
			defer body.Close()
			shown := showTransfer(cmd, "saving", path, size, body)
			defer shown.clear()
			_, err := backup.Verify(io.TeeReader(shown, w))
			return err
		}
		out := cmd.OutOrStdout()
		switch {
		case path != "-":
			err = saveWhole(path, *force, download)
		case isTerminalFile(out):
			return usagef("a backup is not text; redirect standard output, or name a file")
		default:
			out, err = cmd.ErrOrStderr(), download(out)
		}
		if err != nil {
			return err
		}
		if remote.json {
			return printJSON(out, map[string]any{"file": path, "bytes": size})
		}
		_, err = fmt.Fprintf(out, "saved and verified %s: %d bytes\n", printable(path), size)
		return err
	}
	return cmd
}

// saveWhole gives a file its name only once it is complete and durable.
func saveWhole(path string, replace bool, write func(io.Writer) error) error {
	taken := fmt.Errorf("%s exists; choose another name, or pass --force to replace it", path)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; name one, or use - for standard output", path)
	} else if err == nil && !replace {
		return taken
	}
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.partial")
	if err != nil {
		return fmt.Errorf("create %s: %w", path, err)
	}
	defer os.Remove(f.Name())
	if err := errors.Join(write(f), f.Sync(), f.Close()); err != nil {
		return err
	}
	// A link fails if the name was taken meanwhile. Not every file system has links.
	if replace {
		err = os.Rename(f.Name(), path)
	} else {
		err = os.Link(f.Name(), path)
		if errors.Is(err, fs.ErrExist) {
			return taken
		} else if err != nil {
			err = os.Rename(f.Name(), path)
		}
	}
	if err != nil {
		return err
	}
	return disk.OS{}.SyncDir(filepath.Dir(path))
}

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
