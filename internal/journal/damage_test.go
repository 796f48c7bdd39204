package journal

import (
	"bytes"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"replicator/internal/journal/batch"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/storage/disk"
	"replicator/internal/storage/disk/memdisk"
)

// image is a journal's files, by path.
type image map[string][]byte

func (im image) with(t testing.TB, path string, data []byte) *memdisk.FS {
	fs, files := memdisk.New(1<<30), maps.Clone(im)
	files[path] = data
	for path, data := range files {
		if data != nil {
			must(t, disk.WriteFile(fs, path, data))
		}
	}
	return fs
}

// sample returns a closed journal that has a base, closed segments and a tail.
func sample(t testing.TB) (im image, all []*batch.Batch, tail string) {
	im, all = image{}, history(batchtest.Rand(3), 17)
	fs := memdisk.New(1 << 30)
	j := open(t, fs, 900)
	fill(t, j, all, 2)
	must(t, errors.Join(trim(j, all[:8]), j.Close()))
	if len(j.segments) < 3 || j.base.next == 1 {
		t.Fatalf("the sample has %d segments from %d", len(j.segments), j.base.next)
	}
	names, err := fs.List(dir)
	must(t, err)
	for _, name := range names {
		path := filepath.Join(dir, name)
		im[path], err = disk.ReadFile(fs, path)
		must(t, err)
	}
	return im, all, j.path(j.last().id, segmentSuffix)
}

// inspect returns the damage that opening, reading or scrubbing reports. With
// none, the journal must be whole. Either way, what it serves must be right.
func inspect(t *testing.T, opts Options, all []*batch.Batch) (d *Damage) {
	t.Helper()
	opts.Dir = dir
	j, err := Open(opts)
	if err == nil {
		got, _ := drain(j.NewReader(j.Trimmed().Clock(), Query{}))
		if !same(got, all[covered(all, j.Trimmed()):][:len(got)]) {
			t.Fatal("served damaged batches")
		}
		err = holds(j, all)
		if err != nil && scrub(j) == nil {
			t.Fatalf("scrubbing misses this: %v", err)
		}
	}
	if err != nil && !errors.As(err, &d) {
		t.Fatal(err)
	}
	return d
}

// frameAt returns where the header or commit that holds a byte of a sound
// segment begins, or -1 past the commits.
func frameAt(data []byte, salt uint64, at int) int64 {
	from, to := 0, segmentHeaderSize
	for to <= at {
		size := len(framePayload(data[to:], salt, int64(to)))
		if size == 0 {
			return -1
		}
		from, to = to, to+frameHeaderSize+size
	}
	return int64(from)
}

func saltOf(segment []byte) (salt uint64) {
	for _, b := range segment[segmentHeaderSize-12 : segmentHeaderSize-4] {
		salt = salt<<8 | uint64(b)
	}
	return salt
}

func TestAFlippedBitInAnyByteIsNeverServed(t *testing.T) {
	im, all, _ := sample(t)
	for path, sound := range im {
		for at := range sound {
			data := slices.Clone(sound)
			data[at] ^= 1 << (at % 8)
			fs := im.with(t, path, data)
			d := inspect(t, Options{FS: fs}, all)
			after, err := disk.ReadFile(fs, path)
			must(t, err)
			var want int64
			if filepath.Ext(path) == segmentSuffix {
				want = frameAt(sound, saltOf(sound), at)
			}
			switch {
			case filepath.Ext(path) == indexSuffix:
				if d != nil || !bytes.Equal(after, sound) {
					t.Fatalf("%s byte %d: the index was not rebuilt: %v", path, at, d)
				}
			case want < 0:
				if d != nil {
					t.Fatalf("%s byte %d, past the last commit: %v", path, at, d)
				}
			case d == nil || d.Path != path || d.Offset != want:
				t.Fatalf("%s byte %d: got %v, want damage at offset %d", path, at, d, want)
			case !bytes.Equal(after, data):
				t.Fatalf("%s byte %d: the damaged file was changed", path, at)
			}
		}
	}
}

func TestAMissingOrShortFileIsDamageUnlessItIsAnIndex(t *testing.T) {
	im, all, tail := sample(t)
	for path, sound := range im {
		for _, data := range [][]byte{nil, {}, sound[:len(sound)/4]} {
			opts := Options{FS: im.with(t, path, data)}
			if path == tail && len(data) > 0 {
				// Only what is known from elsewhere tells this from a torn tail.
				opts.Known = clockOf(all)
			}
			d := inspect(t, opts, all)
			if rebuilt := filepath.Ext(path) == indexSuffix; rebuilt != (d == nil) || d != nil && !strings.Contains(d.Error(), path) {
				t.Errorf("%s with %d bytes: got %v", path, len(data), d)
			}
		}
	}
	if inspect(t, Options{FS: memdisk.New(1 << 20), Known: clockOf(all)}, all) == nil {
		t.Error("an emptied directory passed for a new journal")
	}
}

func TestOpenLeavesOtherFilesAlone(t *testing.T) {
	im, _, _ := sample(t)
	copied := filepath.Join(dir, "000000000001.bak")
	fs := im.with(t, copied, []byte("an operator's copy"))
	open(t, fs, 0)
	_, err := fs.Open(copied)
	must(t, err)
}

// FuzzSegment opens any bytes as a segment, and also as the payload of a sound
// frame, since the fuzzer cannot guess checksums.
func FuzzSegment(f *testing.F) {
	all, header := history(batchtest.Rand(4), 4), encodeSegmentHeader(1, 7)
	commit := encodeFrame(nil, 7, segmentHeaderSize, all)
	whole := slices.Concat(header, commit, encodeFrame(nil, 7, int64(len(header)+len(commit)), nil))
	for _, seed := range [][]byte{{}, header, whole, whole[:len(whole)/2], commit[frameHeaderSize:], all[0].Raw, all[2].Raw} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		framed := slices.Concat(header, encodeFrame(nil, 7, segmentHeaderSize, []*batch.Batch{{Raw: data}}))
		for _, segment := range [][]byte{data, framed} {
			fs := image{}.with(t, dir+"/000000000001.log", segment)
			j, err := Open(Options{FS: fs, Dir: dir})
			if err != nil {
				if !strings.Contains(err.Error(), "000000000001.log") {
					t.Fatalf("the error names no file: %v", err)
				}
				continue
			}
			got, err := drain(j.NewReader(nil, Query{}))
			must(t, errors.Join(err, j.Close(), holds(open(t, fs, 0), got)))
		}
	})
}
