package bench

import (
	cryptorand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"
)

const (
	// DefaultEventSize leaves room for 60 random characters, as in the peer's events.
	DefaultEventSize = 256
	minEventSize     = 200
	subjects         = 10_000
)

// body is one request: a JSON array of events.
type body struct {
	text   []byte
	events int
}

// generator makes usage events of one size. Each has a random UUID and is
// filled with random characters, so that neither dedup nor compression has it easy.
type generator struct {
	source string
	size   int
	bytes  *rand.ChaCha8
	now    string
	// subject returns the subject of the next event, of at most 10 bytes.
	subject func() string
	// quantity is the sum of data.quantity over the events so far.
	quantity int
}

func newGenerator(source string, size int) *generator {
	var seed [32]byte
	_, _ = cryptorand.Read(seed[:]) // documented never to fail
	return &generator{source: source, size: size, bytes: rand.NewChaCha8(seed), subject: func() string { return anyUser(0) }}
}

func anyUser(int) string { return fmt.Sprintf("u%04d", rand.N(subjects)) }

// body returns a request of n events, and the id of its last.
func (g *generator) body(n int) (body, string) {
	g.now = time.Now().UTC().Format(time.RFC3339)
	text, id := append(make([]byte, 0, 1+n*(g.size+1)), '['), ""
	for range n {
		id = uuid.Must(uuid.NewRandomFromReader(g.bytes)).String()
		text = append(g.appendEvent(text, id), ',')
	}
	text[len(text)-1] = ']'
	return body{text, n}, id
}

func (g *generator) appendEvent(text []byte, id string) []byte {
	const tail = `"}}`
	quantity := rand.N(1000)
	g.quantity += quantity
	end := len(text) + g.size - len(tail)
	text = fmt.Appendf(text, `{"specversion":"1.0","id":"%s","source":"%s","type":"usage","subject":"%s","time":"%s",`,
		id, g.source, g.subject(), g.now)
	text = fmt.Appendf(text, `"data":{"tenant":"t%03d","quantity":%d,"ref":"`, rand.N(1000), quantity)
	return append(g.pad(text, end), tail...)
}

// pad appends random characters until text is end bytes long.
func (g *generator) pad(text []byte, end int) []byte {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	for len(text) < end {
		for bits, left := g.bytes.Uint64(), min(12, end-len(text)); left > 0; bits, left = bits>>5, left-1 {
			text = append(text, alphabet[bits&31])
		}
	}
	return text
}
