package admission

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"

	"replicator/internal/base/codec"
	"replicator/internal/storage/disk"
	"replicator/vclock"
)

const (
	intentFile   = "rejoin.json"
	intentFormat = 1
)

// Intent records in the data directory that a rejoin has begun. Until a snapshot has
// replaced the old files, they are never opened as a region.
type Intent struct {
	// Was is the origin of those files, or zero if there are none.
	Was    vclock.Origin `json:"was"`
	Reason string        `json:"reason"`
	// Peers has all the addresses that the region knew, including those that its configuration lacks.
	Peers map[string][]string `json:"peers,omitempty"`
	// Split says that Peers is the other side of a mesh that has become two. No one else is asked.
	Split bool `json:"split,omitempty"`
}

type storedIntent struct {
	Format int `json:"format"`
	Intent
}

// whomToAsk returns the peers to apply to, and prefers the configured addresses. The intent may be nil.
func (i *Intent) whomToAsk(inFile map[string][]string) map[string][]string {
	peers := map[string][]string{}
	if i != nil {
		maps.Copy(peers, i.Peers)
	}
	for peer, addresses := range inFile {
		if i == nil || !i.Split || peers[peer] != nil {
			peers[peer] = addresses
		}
	}
	return peers
}

// Note makes the intent durable in a data directory.
func (i Intent) Note(fsys disk.FS, dataDir string) error {
	data, err := json.MarshalIndent(storedIntent{intentFormat, i}, "", "  ")
	if err != nil {
		return err
	}
	return disk.WriteFile(fsys, filepath.Join(dataDir, intentFile), append(data, '\n'))
}

// Pending returns the rejoin that a directory whose origin is self has yet to
// finish, or nil. It deletes the note of one that is done.
func Pending(fsys disk.FS, dataDir string, self vclock.Origin) (*Intent, error) {
	path := filepath.Join(dataDir, intentFile)
	data, err := disk.ReadFile(fsys, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var i storedIntent
	err = json.Unmarshal(data, &i)
	if i.Format > intentFormat {
		return nil, codec.NewerFormat(path, i.Format, intentFormat)
	} else if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; delete it, and run `region rejoin` again", path, err)
	}
	if i.Was != self {
		return nil, errors.Join(fsys.Remove(path), fsys.SyncDir(dataDir))
	}
	return &i.Intent, nil
}
