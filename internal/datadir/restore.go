package datadir

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"replicator/internal/base/member"
	"replicator/internal/config"
	"replicator/internal/storage/disk"
	"replicator/vclock"
)

// restoringFile flags the files of a restore that is not finished, which the next one may replace.
const restoringFile = "restoring"

var dataName = regexp.MustCompile(`^(identity\.json|journal|raft|raft\.db|(dedup|state|sagas)\.db|copy-\d+)$`)

// dataIn returns the names in a directory that hold a region's data.
func dataIn(path string) (names []string) {
	entries, _ := os.ReadDir(path) // the caller gets the error when it uses the directory
	for _, e := range entries {
		inside, err := os.ReadDir(filepath.Join(path, e.Name()))
		if dataName.MatchString(e.Name()) && (err != nil || len(inside) > 0) && !exists(filepath.Join(path, e.Name(), restoringFile)) {
			names = append(names, e.Name())
		}
	}
	return names
}

// Restored describes a directory that Restore has filled.
type Restored struct {
	Self    vclock.Origin
	Members []string
}

// Restore fills a directory that holds no data with what receive gives, as the member
// that cfg names. That member goes on with its origin as the snapshot knew it, so one
// snapshot serves a whole mesh. If Restore fails, the directory is as it was.
func Restore(cfg config.Region, random func() uint64, receive func(*Staging) (Manifest, error)) (_ Restored, err error) {
	vacant := func() error {
		if names := dataIn(cfg.DataDir); len(names) > 0 {
			return fmt.Errorf("%s already holds data (%s); stop the node and move the directory away, or name another data_dir", cfg.DataDir, strings.Join(names, ", "))
		}
		return nil
	}
	if err := vacant(); err != nil {
		return Restored{}, err
	}
	var made []string
	for path := filepath.Join(cfg.DataDir, lockFile); !exists(path) && path != filepath.Dir(path); path = filepath.Dir(path) {
		made = append(made, path)
	}
	s, err := Stage(cfg, disk.OS{})
	if err != nil {
		return Restored{}, err
	}
	defer s.Close()
	if s.Was.Region != "" { // a node ran before the lock was taken
		return Restored{}, errors.Join(vacant(), s.next.removeCopy(s.next.copy))
	}
	defer func() {
		if err != nil && !exists(s.next.identityPath()) {
			err = errors.Join(err, s.next.removeCopy(s.next.copy))
			for _, path := range made {
				_ = os.Remove(path) // a folder stays if another process has put something there
			}
		}
	}()
	if err := errors.Join(s.Reset(), os.WriteFile(s.next.file(restoringFile), nil, 0o600)); err != nil {
		return Restored{}, err
	}
	m, err := receive(s)
	if err != nil {
		return Restored{}, err
	}
	restored, err := s.findMember(cfg, m, random)
	if err != nil {
		return Restored{}, err
	}
	if err := s.next.noteRestored(m.Founders, vclock.Dot{Origin: restored.Self, Seq: m.Held.Get(restored.Self)}); err != nil {
		return Restored{}, err
	}
	if err := s.Install(m, restored.Self); err != nil {
		return Restored{}, err
	}
	return restored, os.Remove(s.next.file(restoringFile))
}

// findMember finds the member that cfg stands for in the received files.
func (s *Staging) findMember(cfg config.Region, m Manifest, random func() uint64) (Restored, error) {
	roster, err := s.next.storedRoster(m.Founders)
	if err != nil {
		return Restored{}, err
	}
	members := roster.Members.Regions()
	self, isMember := roster.Members.Named(cfg.Name)
	if !isMember {
		return Restored{}, fmt.Errorf("%s is no member in this backup, which is of the mesh [%s]; correct `region`, or use another backup", cfg.Name, strings.Join(members, ", "))
	}
	stranger := slices.ContainsFunc(slices.Collect(maps.Keys(cfg.Peers)), func(peer string) bool {
		_, known := roster.Latest(peer)
		return !known
	})
	if stranger || roster.Epoch == 0 && !slices.Equal(m.Founders, regionsOf(cfg)) {
		return Restored{}, fmt.Errorf("this is a backup of another mesh, [%s]: `region` and `peers` name [%s]; use another backup, or put `peers` as it was when this one was taken",
			strings.Join(members, ", "), strings.Join(regionsOf(cfg), ", "))
	}
	if i := slices.IndexFunc(m.Held, func(d vclock.Dot) bool { return member.Of(d.Origin) == self }); i >= 0 {
		return Restored{m.Held[i].Origin, members}, nil
	}
	return Restored{self.Origin(random()), members}, nil
}
