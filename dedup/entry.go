package dedup

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/google/uuid"

	"replicator/vclock"
)

const (
	originBits = 16
	maxOrigins = 1 << originBits
	maxSeq     = 1<<(64-originBits) - 1
	maxCiphers = 256 // streams whose key schedule is kept
)

var le = binary.LittleEndian

// A key is a UUID enciphered under a secret of the file and the stream. Within
// a stream that is one to one, and keys are uniform whatever ids users choose,
// so their bits serve directly as hashes. Runs are sorted by hi alone.
type key struct{ hi, lo uint64 }

// A spot is a vclock.Place without pointers.
type spot struct {
	stamp vclock.Stamp
	dot   uint64 // the number, then the origin's index in the low originBits
}

func (s spot) seq() uint64    { return s.dot >> originBits }
func (s spot) origin() uint64 { return s.dot % maxOrigins }

// An entry is one copy of one identity.
type entry struct {
	key
	spot
}

// scale maps a uniform value to [0, n), keeping order.
func scale(v uint64, n int) int {
	hi, _ := bits.Mul64(v, uint64(n))
	return int(hi)
}

// encipher sets x.keys to the keys of ids.
func (x *Index) encipher(stream string, ids []uuid.UUID) error {
	c, ok := x.ciphers[stream]
	if !ok {
		var err error
		c, err = x.streamCipher(stream)
		if err != nil {
			return err
		}
		if len(x.ciphers) == maxCiphers {
			clear(x.ciphers)
		}
		x.ciphers[stream] = c
	}
	x.keys = slices.Grow(x.keys[:0], len(ids))[:len(ids)]
	var out [aes.BlockSize]byte
	for i := range ids {
		c.Encrypt(out[:], ids[i][:])
		x.keys[i] = key{le.Uint64(out[:]), le.Uint64(out[8:])}
	}
	return nil
}

func (x *Index) streamCipher(stream string) (cipher.Block, error) {
	mac := hmac.New(sha256.New, x.secret[:])
	mac.Write([]byte(stream))
	return aes.NewCipher(mac.Sum(nil)[:16])
}

// origins gives each origin a small index, for the life of the file.
type origins struct {
	list  []originInfo
	index map[vclock.Origin]uint64
}

type originInfo struct {
	Origin    vclock.Origin
	LastNoted uint64 // no later number has a twin
}

func (o *origins) intern(origin vclock.Origin) (uint64, error) {
	i, ok := o.index[origin]
	if ok {
		return i, nil
	}
	if len(o.list) == maxOrigins {
		return 0, fmt.Errorf("dedup: %v is one origin more than the limit of %d", origin, maxOrigins)
	}
	i = uint64(len(o.list))
	o.index[origin] = i
	o.list = append(o.list, originInfo{Origin: origin})
	return i, nil
}

func (o *origins) place(s spot) vclock.Place {
	return vclock.Place{Stamp: s.stamp, Dot: vclock.Dot{Origin: o.list[s.origin()].Origin, Seq: s.seq()}}
}
