package admission

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"replicator/internal/datadir"
	"replicator/internal/storage/disk"
)

// resumeNote is stored beside the files that are being received, and says which they are and who sends them.
type resumeNote struct {
	Donor string   `json:"donor"`
	Files []string `json:"files"`
}

func notePath(s *datadir.Staging) string { return filepath.Join(s.Path(), "receiving.json") }

// readResumeNote treats a damaged note as missing, which only costs a fresh start.
func readResumeNote(s *datadir.Staging) (n resumeNote) {
	if data, err := os.ReadFile(notePath(s)); err != nil || json.Unmarshal(data, &n) != nil {
		return resumeNote{}
	}
	return n
}

// begin keeps what has been received, unless it may include a file that the snapshot lacks.
func (n *resumeNote) begin(s *datadir.Staging, donor string, m datadir.Manifest) error {
	next := resumeNote{Donor: donor}
	for _, f := range m.Files {
		next.Files = append(next.Files, f.Name)
	}
	slices.Sort(next.Files)
	lacks := func(name string) bool {
		_, found := slices.BinarySearch(next.Files, name)
		return !found
	}
	if len(n.Files) == 0 || slices.ContainsFunc(n.Files, lacks) {
		if err := s.Reset(); err != nil {
			return err
		}
	}
	data, err := json.Marshal(next)
	if err != nil {
		return err
	}
	*n = next
	return disk.WriteFile(disk.OS{}, notePath(s), data)
}

func (n *resumeNote) end(s *datadir.Staging) {
	_ = os.Remove(notePath(s)) // nothing reads it once the files are in use
}
