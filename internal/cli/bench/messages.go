package bench

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"
)

const messageStart = `{"n":`

// message returns the key and payload of a plain JSON message, which is no CloudEvent and has no id.
func (g *generator) message(n int) (string, []byte) {
	text := fmt.Appendf(make([]byte, 0, g.size), messageStart+`%d,"tenant":"t%03d","quantity":%d,"ref":"`, n, rand.N(1000), rand.N(1000))
	return g.subject(), append(g.pad(text, g.size-len(`"}`)), `"}`...)
}

// arrivals checks that each message comes once, and at its size.
type arrivals struct {
	seen        []bool
	size, count int
	first, last time.Time
}

func newArrivals(messages, size int) *arrivals {
	return &arrivals{seen: make([]bool, messages), size: size}
}

// take reports whether that was the last.
func (a *arrivals) take(payload []byte) (bool, error) {
	digits, _, _ := bytes.Cut(bytes.TrimPrefix(payload, []byte(messageStart)), []byte(","))
	n, err := strconv.Atoi(string(digits))
	if err != nil || n < 0 || n >= len(a.seen) || len(payload) != a.size {
		return false, fmt.Errorf("%.300q arrived, which was never sent", payload)
	}
	if a.seen[n] {
		return false, fmt.Errorf("message %d arrived twice", n)
	}
	a.seen[n] = true
	a.count++
	if a.count == 1 {
		a.first = time.Now()
	}
	if a.count < len(a.seen) {
		return false, nil
	}
	a.last = time.Now()
	return true, nil
}
