package datadir

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"replicator/internal/config"
	"replicator/internal/storage/disk"
)

func TestAFileResumesOrStartsOverAndKeepsToItsSize(t *testing.T) {
	s, err := Stage(config.Region{Name: "a", DataDir: t.TempDir()}, disk.OS{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for _, step := range []struct {
		name       string
		offset     int64
		data, want string
		refused    bool
	}{
		{name: "a beginning", data: "abc", want: "abc"},
		{name: "more", offset: 3, data: "de", want: "abcde"},
		{name: "from another offset", offset: 2, data: "x", want: "abcde", refused: true},
		{name: "more than was announced", offset: 5, data: "fg", want: "abcde", refused: true},
		{name: "a new beginning", data: "xy", want: "xy"},
	} {
		var sum []byte
		err := s.ReceiveFile(File{stateFile, 6}, func(in *Incoming) error {
			err := in.StartAt(step.offset)
			if err == nil {
				_, err = io.WriteString(in, step.data)
			}
			sum = in.Sum()
			return err
		})
		stored, _ := os.ReadFile(filepath.Join(s.Path(), stateFile))
		want := sha256.Sum256([]byte(step.want))
		if (err != nil) != step.refused || string(stored) != step.want || !bytes.Equal(sum, want[:]) {
			t.Fatalf("%s: the file has %q with sum %x, and the error is %v", step.name, stored, sum, err)
		}
	}
	if _, err := s.ReceiveWhole(File{"../" + identityFile, 2}, strings.NewReader("{}")); err == nil {
		t.Error("a file outside the snapshot was taken")
	}
}
