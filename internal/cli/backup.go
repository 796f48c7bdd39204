package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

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
		path := args[0]
		var size int64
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
			err = download(out)
			out = cmd.ErrOrStderr() // standard output holds the backup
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
	if replace {
		err = os.Rename(f.Name(), path)
	} else {
		// Unlike a rename, a link fails if the name was taken meanwhile. Not every file system has links.
		err = os.Link(f.Name(), path)
		if errors.Is(err, fs.ErrExist) {
			return taken
		}
		if err != nil {
			err = os.Rename(f.Name(), path)
		}
	}
	if err != nil {
		return err
	}
	return disk.OS{}.SyncDir(filepath.Dir(path))
}
