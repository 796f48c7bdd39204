package scenario

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"replicator/internal/config"
	"replicator/internal/node"
)

func crc(parts ...[]byte) uint32 {
	return crc32.Checksum(bytes.Join(parts, nil), crc32.MakeTable(crc32.Castagnoli))
}

// A relabel makes a file say, soundly, that it has format 99.
type relabel func(t *testing.T, path string)

func inBytes(change func([]byte) []byte) relabel {
	return func(t *testing.T, path string) {
		data, err := os.ReadFile(path)
		must(t, errors.Join(err, os.WriteFile(path, change(data), 0o600)))
	}
}

// inJournalRecord takes the size of the record that begins the file, or 0 if that is all of it.
func inJournalRecord(size int) relabel {
	return inBytes(func(data []byte) []byte {
		record := data
		if size > 0 {
			record = data[:size]
		}
		record[8] = 99
		binary.BigEndian.PutUint32(record[len(record)-4:], crc(record[:len(record)-4]))
		return data
	})
}

func inBucket(bucket, key string, value []byte, sum uint32) relabel {
	return func(t *testing.T, path string) {
		db, err := bolt.Open(path, 0o600, nil)
		must(t, err)
		must(t, errors.Join(db.Update(func(tx *bolt.Tx) error {
			return tx.Bucket([]byte(bucket)).Put([]byte(key), binary.LittleEndian.AppendUint32(value, sum))
		}), db.Close()))
	}
}

// A newer file must not pass for a damaged one either, which would be set aside and made anew.
func TestAFileOfANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	inStore := inBucket("store", "format", []byte{99}, crc([]byte{99}))
	for pattern, relabel := range map[string]relabel{
		"a/identity.json": inBytes(func(data []byte) []byte { return bytes.Replace(data, []byte(`"format": 1`), []byte(`"format": 99`), 1) }),
		"a/rejoin.json":   func(t *testing.T, path string) { must(t, os.WriteFile(path, []byte(`{"format": 99}`), 0o600)) },
		"a/journal/*.log": inJournalRecord(29),
		"a/journal/base":  inJournalRecord(0),
		"a/journal/cuts":  inJournalRecord(0),
		"a/state.db":      inStore,
		"a/sagas.db":      inStore,
		"a/dedup.db":      inBucket("meta", "version", []byte{99, 0, 0, 0}, crc([]byte("version"), []byte{99, 0, 0, 0})),
		"cluster/x/raft/state": inBytes(func(data []byte) []byte {
			state := bytes.Replace(data[4:], []byte(`"format":1`), []byte(`"format":99`), 1)
			return append(binary.BigEndian.AppendUint32(nil, crc(state)), state...)
		}),
	} {
		t.Run(pattern, func(t *testing.T) {
			root := unpack(t, keptArchives(t)[0])
			path := filepath.Join(root, pattern)
			if matches, _ := filepath.Glob(path); len(matches) > 0 {
				path = matches[len(matches)-1]
			}
			relabel(t, path)
			before := fingerprints(t, root)[path]

			o := node.Options{Config: config.Region{Name: "a", DataDir: filepath.Join(root, "a"), Listen: config.Listen{HTTP: "127.0.0.1:0", Link: "127.0.0.1:0"}}}
			o.Config.Peers = map[string][]string{"b": {"b"}, "c": {"c"}}
			o.Seams.Dial = func(context.Context, string) (net.Conn, error) { return nil, errors.New("no peer runs") }
			if strings.HasPrefix(pattern, "cluster") {
				o = clusterOptions(t, filepath.Join(root, "cluster"), newPushClock())["x"]
			}
			n, err := node.Start(o)
			if err == nil {
				err = n.Stop()
			}
			must(t, unless(containsAll(fmt.Sprint(err), []string{filepath.Base(path), "has format 99, and this program reads format 1; run a newer replicator"}), "the start ends with %v", err))
			must(t, unless(fingerprints(t, root)[path] == before, "the file was changed"))
		})
	}
}
