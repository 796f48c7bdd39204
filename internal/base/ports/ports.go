// Package ports finds free ports on loopback.
package ports

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

// These ports are below those that a system gives to outgoing connections.
const (
	firstFixedPort = 10000
	fixedPorts     = 22000
)

var (
	portOffset = rand.Uint32N(fixedPorts)
	portsTaken atomic.Uint32
)

// FixedAddress returns a free loopback address for a listener that others must know
// beforehand, and that gives it up while it restarts. It returns none twice in a row.
func FixedAddress() (string, error) {
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", firstFixedPort+(portOffset+portsTaken.Add(1))%fixedPorts)
		if l, err := net.Listen("tcp", address); err == nil {
			return address, l.Close()
		}
	}
	return "", errors.New("no free port was found on loopback")
}
