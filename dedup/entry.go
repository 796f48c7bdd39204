package dedup

import (
	"crypto/aes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/google/uuid"
)

// maxCiphers is the number of scopes whose key schedule is kept.
const maxCiphers = 256

var le = binary.LittleEndian

// A key is a UUID enciphered under a secret of the file and the scope. Within
// a scope that is one to one, and keys are uniform whatever ids users choose,
// so their bits serve directly as hashes. Runs are sorted by hi alone.
type key struct{ hi, lo uint64 }

// An entry is one record of one UUID.
type entry struct {
	key
	Record
}

// scale maps a uniform value to [0, n), keeping order.
func scale(v uint64, n int) int {
	hi, _ := bits.Mul64(v, uint64(n))
	return int(hi)
}

// encipher sets x.keys to the keys of ids.
func (x *Index) encipher(scope string, ids []uuid.UUID) error {
	c, ok := x.ciphers[scope]
	if !ok {
		mac := hmac.New(sha256.New, x.secret[:])
		mac.Write([]byte(scope))
		var err error
		c, err = aes.NewCipher(mac.Sum(nil)[:16])
		if err != nil {
			return err
		}
		if len(x.ciphers) == maxCiphers {
			clear(x.ciphers)
		}
		x.ciphers[scope] = c
	}
	x.keys = slices.Grow(x.keys[:0], len(ids))[:len(ids)]
	var out [aes.BlockSize]byte
	for i := range ids {
		c.Encrypt(out[:], ids[i][:])
		x.keys[i] = key{le.Uint64(out[:]), le.Uint64(out[8:])}
	}
	return nil
}
