package backup

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"replicator/internal/config"
	"replicator/internal/datadir"
	"replicator/internal/storage/disk"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// small returns an archive short enough to damage at every byte.
func small(t *testing.T, format int) []byte {
	var out bytes.Buffer
	w := writer{w: &out}
	text, err := json.Marshal(manifest{format, datadir.Manifest{Founders: []string{"a"}, Files: []datadir.File{{Name: "state.db", Size: 5}}}})
	must(t, err)
	must(t, w.entry(manifestName, int64(len(text)), bytes.NewReader(text)))
	must(t, w.entry("state.db", 5, strings.NewReader("state")))
	must(t, w.entry(sumsName, int64(w.sums.Len()), strings.NewReader(w.sums.String())))
	return append(out.Bytes(), make([]byte, 2*blockSize)...)
}

func TestEveryTruncationAndEveryChangedByteIsRefusedByName(t *testing.T) {
	whole := small(t, formatVersion)
	_, err := Verify(bytes.NewReader(whole))
	must(t, err)
	for at := range whole {
		changed := slices.Clone(whole)
		changed[at] ^= 1
		for how, data := range map[string][]byte{"truncated": whole[:at], "changed": changed, "extended": append(slices.Clone(whole), whole[at])} {
			_, err := Verify(bytes.NewReader(data))
			if damage, ok := errors.AsType[*Damage](err); !ok || damage.Name == "" || how == "truncated" && damage.Offset != int64(at) {
				t.Fatalf("%s at %d: %v", how, at, err)
			}
		}
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	if _, err := Verify(bytes.NewReader(small(t, formatVersion+1))); err == nil || !strings.Contains(err.Error(), "run a newer replicator") {
		t.Fatal(err)
	}
}

func TestASnapshotIsAPlainTarThatInstalls(t *testing.T) {
	random := func() uint64 { return 7 }
	dir, err := datadir.Open(config.Region{Name: "a", DataDir: t.TempDir()}, disk.OS{}, random, datadir.Tuning{})
	must(t, err)
	defer dir.Close()
	s, err := dir.Snapshot(func() error { return nil })
	must(t, err)
	defer s.Close()
	var out bytes.Buffer
	must(t, Write(&out, s))
	if size, err := Size(s.Manifest); err != nil || size != int64(out.Len()) {
		t.Errorf("Size gives %d, %v for %d bytes", size, err, out.Len())
	}

	var names []string
	for r := tar.NewReader(bytes.NewReader(out.Bytes())); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		names = append(names, h.Name)
	}
	if want := []string{manifestName, "dedup.db", "state.db", "sagas.db", "journal/000000000001.log", sumsName}; !slices.Equal(names, want) {
		t.Errorf("tar finds %q, want %q", names, want)
	}

	cfg := config.Region{Name: "a", DataDir: t.TempDir()}
	staging, err := datadir.Stage(cfg, disk.OS{})
	must(t, err)
	m, err := Read(&out, staging)
	must(t, err)
	must(t, errors.Join(staging.Install(m, dir.Self), staging.Close()))
	if report, err := datadir.Check(t.Context(), cfg.DataDir); err != nil || len(report.Faults) > 0 {
		t.Errorf("the installed copy gives %+v, %v", report, err)
	}
}
