package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

var errExists = errors.New("exists, and nothing was written; choose another name, or move it away")

// files maps paths to contents.
type files map[string][]byte

func (f files) paths() []string { return slices.Sorted(maps.Keys(f)) }

// lock waits until no other command changes the folder, so that none undoes another's change.
func lock(dir string) (unlock func(), err error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", dir, err), f.Close())
	}
	return func() { _ = f.Close() }, nil
}

// create adds files and folders to dir, all or none, and replaces nothing. Their paths are relative.
func create(dir string, content files) error {
	var tops []string
	for _, path := range content.paths() {
		top, _, _ := strings.Cut(path, "/")
		if _, err := os.Lstat(filepath.Join(dir, top)); err == nil {
			return fmt.Errorf("%s %w", filepath.Join(dir, top), errExists)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if !slices.Contains(tops, top) {
			tops = append(tops, top)
		}
	}
	stage, err := os.MkdirTemp(dir, ".new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	staged := files{}
	for path, text := range content {
		path = filepath.Join(stage, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		staged[path] = text
	}
	if err := replace(staged); err != nil {
		return err
	}
	for i, top := range tops {
		if err := os.Rename(filepath.Join(stage, top), filepath.Join(dir, top)); err != nil {
			for _, done := range tops[:i] {
				err = errors.Join(err, os.RemoveAll(filepath.Join(dir, done)))
			}
			return err
		}
	}
	return syncDir(dir)
}

// replace writes every file under a temporary name before it renames any. So a full disk or a
// folder that cannot be written changes nothing, and a node never reads half a file.
func replace(content files) error {
	var temps, targets []string
	defer func() {
		for _, temp := range temps {
			_ = os.Remove(temp) // it is gone if it was renamed
		}
	}()
	for _, path := range content.paths() {
		target := resolved(path)
		f, err := os.CreateTemp(filepath.Dir(target), "."+filepath.Base(target)+"-")
		if err == nil {
			temps = append(temps, f.Name())
			targets = append(targets, target)
			_, err = f.Write(content[path])
			err = errors.Join(err, inherit(f, target), f.Sync(), f.Close())
		}
		if err != nil {
			return fmt.Errorf("writing %s: %w; nothing was changed", path, err)
		}
	}
	for i, target := range targets {
		if err := errors.Join(os.Rename(temps[i], target), syncDir(filepath.Dir(target))); err != nil {
			return fmt.Errorf("%d of %d files were replaced, and then: %w", i, len(targets), err)
		}
	}
	return nil
}

// resolved follows links, so that a file which several nodes share stays shared.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// inherit gives f the owner and mode of the file that it replaces, so that the account
// that runs the node can still read it. A file that replaces none keeps mode 0600.
func inherit(f *os.File, replaced string) error {
	old, err := os.Stat(replaced)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if owner, ok := old.Sys().(*syscall.Stat_t); ok {
		if err := f.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
			return fmt.Errorf("keeping its owner and group: %w", err)
		}
	}
	mode := old.Mode().Perm()
	if strings.HasSuffix(replaced, "-key.pem") {
		mode &^= 0o007
	}
	return f.Chmod(mode)
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
