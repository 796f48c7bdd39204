package datadir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"replicator/internal/config"
	"replicator/internal/disk"
	"replicator/vclock"
)

const (
	identityFile    = "identity.json"
	identityVersion = 1
)

// identity is written once, before anything else in the directory.
type identity struct {
	Format      int      `json:"format"`
	Region      string   `json:"region"`
	Incarnation uint64   `json:"incarnation,string"`
	Founders    []string `json:"founders"`
}

func (d *Dir) identify(cfg config.Region, random func() uint64) error {
	founders := append(slices.Collect(maps.Keys(cfg.Peers)), cfg.Name)
	slices.Sort(founders)
	id, path := identity{identityVersion, cfg.Name, random(), founders}, d.file(identityFile)
	data, err := disk.ReadFile(d.fs, path)
	if errors.Is(err, fs.ErrNotExist) {
		err = d.create(id)
	} else if err == nil {
		id = identity{}
		if err = json.Unmarshal(data, &id); err != nil {
			err = fmt.Errorf("%s is damaged: %w", path, err)
		}
	}
	switch {
	case err != nil:
		return err
	case id.Format != identityVersion:
		return fmt.Errorf("%s has format %d, and this program reads format %d; run a newer replicator", path, id.Format, identityVersion)
	case id.Region != cfg.Name:
		return fmt.Errorf("the data directory %s belongs to region %s, not %s; correct `region` or `data_dir`", d.path, id.Region, cfg.Name)
	case !slices.Equal(id.Founders, founders):
		return fmt.Errorf("the data directory %s belongs to the mesh [%s], but `region` and `peers` name [%s]; put `peers` back as it was, or start on a new data_dir",
			d.path, strings.Join(id.Founders, ", "), strings.Join(founders, ", "))
	}
	d.Self, d.Members = vclock.Origin{Region: id.Region, Incarnation: id.Incarnation}, id.Founders
	return nil
}

func (d *Dir) create(id identity) error {
	if names, err := d.fs.List(d.file(journalDir)); len(names) > 0 {
		return fmt.Errorf("%s is missing, but the data directory holds a journal; put the file back", d.file(identityFile))
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	data, err := json.MarshalIndent(id, "", "  ")
	if err != nil {
		return err
	}
	return disk.WriteFile(d.fs, d.file(identityFile), append(data, '\n'))
}
