package datadir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"replicator/internal/base/codec"
	"replicator/internal/base/member"
	"replicator/internal/config"
	"replicator/internal/mesh/membership"
	"replicator/internal/storage/disk"
	"replicator/vclock"
)

const (
	identityFile    = "identity.json"
	identityVersion = 1
)

// identity is written before anything else in a founder's directory, and after a snapshot has been received.
type identity struct {
	Format      int      `json:"format"`
	Region      string   `json:"region"`
	Incarnation uint64   `json:"incarnation,string"`
	Founders    []string `json:"founders"`
	// Copy is the set of files in use, and Stranded those that are kept from before a rejoin.
	Copy     int   `json:"copy,omitempty"`
	Stranded []int `json:"stranded,omitempty"`
}

func (id identity) origin() vclock.Origin {
	return vclock.Origin{Region: id.Region, Incarnation: id.Incarnation}
}

func (d *Dir) identityPath() string { return filepath.Join(d.path, identityFile) }

func (d *Dir) identify(cfg config.Region, random func() uint64) (err error) {
	d.id, err = d.readIdentity(cfg.Name)
	if errors.Is(err, fs.ErrNotExist) {
		founder := member.Member{Region: cfg.Name}.Origin(random())
		d.id = identity{Format: identityVersion, Region: cfg.Name, Incarnation: founder.Incarnation, Founders: regionsOf(cfg)}
		err = d.create(d.id)
	} else if err == nil {
		// The process that wrote it may have ended before its name was durable.
		err = d.fs.SyncDir(d.path)
	}
	d.Self, d.Founders, d.copy = d.id.origin(), d.id.Founders, d.id.Copy
	return err
}

// readIdentity returns the identity if it is that of the region, and names files that are there.
func (d *Dir) readIdentity(region string) (id identity, err error) {
	id, err = d.decodeIdentity()
	if err != nil {
		return id, err
	}
	if id.Region != region {
		return id, fmt.Errorf("the data directory %s belongs to region %s, not %s; correct `region` or `data_dir`, unless %s is damaged", d.path, id.Region, region, d.identityPath())
	}
	return id, d.checkCopies(id)
}

func (d *Dir) decodeIdentity() (id identity, err error) {
	data, err := disk.ReadFile(d.fs, d.identityPath())
	if err != nil {
		return id, err
	}
	switch err := json.Unmarshal(data, &id); {
	case err != nil:
		return id, d.damagedIdentity("%v", err)
	case id.Format > identityVersion:
		return id, codec.NewerFormat(d.identityPath(), id.Format, identityVersion)
	case id.Format < identityVersion:
		return id, d.damagedIdentity("it names no format")
	case hasUnknownKey(data):
		return id, d.damagedIdentity("it has a key that its format lacks")
	}
	return id, nil
}

func hasUnknownKey(data []byte) bool {
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	return strict.Decode(new(identity)) != nil
}

// Peek returns whose a data directory is, without opening it. The origin is zero if
// it holds no region yet.
func Peek(cfg config.Region, fsys disk.FS) (self vclock.Origin, founders []string, err error) {
	d := Dir{path: cfg.DataDir, fs: fsys}
	id, err := d.readIdentity(cfg.Name)
	if !errors.Is(err, fs.ErrNotExist) {
		return id.origin(), id.Founders, err
	}
	if names, _ := fsys.List(d.file(journalDir)); len(names) > 0 {
		return self, nil, d.errNoIdentity()
	}
	return self, nil, nil
}

func (d *Dir) errNoIdentity() error {
	return fmt.Errorf("%s is missing, but the data directory holds a journal; put the file back", d.identityPath())
}

func regionsOf(cfg config.Region) []string {
	return slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(cfg.Peers)), cfg.Name)))
}

// checkPeers catches an attempt to change the members by editing the file. Once they
// have been changed through the journal, `peers` only gives addresses.
func (d *Dir) checkPeers(cfg config.Region) error {
	if _, changed := d.Journal.Streams(membership.Topic); changed || slices.Equal(d.Founders, regionsOf(cfg)) {
		return nil
	}
	return fmt.Errorf("the data directory %s belongs to the mesh [%s], but `region` and `peers` name [%s]; put `peers` back as it was, and use `region add` or `region remove`",
		d.path, strings.Join(d.Founders, ", "), strings.Join(regionsOf(cfg), ", "))
}

func (d *Dir) create(id identity) error {
	if names, err := d.fs.List(d.file(journalDir)); len(names) > 0 {
		return d.errNoIdentity()
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return d.writeIdentity(id)
}

func (d *Dir) writeIdentity(id identity) error {
	data, err := json.MarshalIndent(id, "", "  ")
	if err != nil {
		return err
	}
	return disk.WriteFile(d.fs, d.identityPath(), append(data, '\n'))
}
