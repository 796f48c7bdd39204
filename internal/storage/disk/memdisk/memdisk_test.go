package memdisk

import (
	"errors"
	"syscall"
	"testing"
)

func TestAFullDiskTakesWhatFits(t *testing.T) {
	fs := New(10)
	f, err := fs.Create("/d/f")
	if err != nil {
		t.Fatal(err)
	}
	write := func(text string, off int64, want int, wantErr error) {
		t.Helper()
		if n, err := f.WriteAt([]byte(text), off); n != want || !errors.Is(err, wantErr) {
			t.Errorf("%q at %d: wrote %d with %v, want %d with %v", text, off, n, err, want, wantErr)
		}
	}
	write("abcdefgh", 0, 8, nil)
	write("ijkl", 8, 2, syscall.ENOSPC)
	write("m", 10, 0, syscall.ENOSPC)
	fs.SetCapacity(4)
	write("overwrite", 0, 9, nil)
	fs.SetCapacity(20)
	write("m", 10, 1, nil)
	if free, total, _ := fs.Space("/d"); free != 9 || total != 20 || fs.Used() != 11 {
		t.Errorf("%d of %d bytes are free, and %d used", free, total, fs.Used())
	}
}
