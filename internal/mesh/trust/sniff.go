package trust

import (
	"errors"
	"io"
	"net"
	"time"
)

// The first byte of a TLS record is its kind, and the second is always 3.
const (
	alertRecord     = 21
	handshakeRecord = 22
)

const (
	lingerFor = time.Second
	maxLinger = 256 << 10
)

// sniffed shows a connection's first two bytes to check, and then gives them to the reader.
type sniffed struct {
	net.Conn
	check func(isTLS bool) error
	ahead []byte
	err   error
}

func (s *sniffed) sniff() error {
	if check := s.check; check != nil {
		s.check = nil
		s.ahead = make([]byte, 2)
		_, s.err = io.ReadFull(s.Conn, s.ahead)
		if s.err == nil {
			kind := s.ahead[0]
			s.err = check((kind == alertRecord || kind == handshakeRecord) && s.ahead[1] == 3)
		}
	}
	return s.err
}

func (s *sniffed) Read(p []byte) (int, error) {
	if err := s.sniff(); err != nil {
		return 0, err
	}
	if len(s.ahead) == 0 {
		return s.Conn.Read(p)
	}
	n := copy(p, s.ahead)
	s.ahead = s.ahead[n:]
	return n, nil
}

func (s *sniffed) CloseWrite() error { return closeWrite(s.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

// sendAndLinger sends a last message, and waits a little for the caller to hang up: closing a socket
// with unread bytes resets it, and the caller might never see why.
func sendAndLinger(socket net.Conn, message string) {
	if err := socket.SetDeadline(time.Now().Add(lingerFor)); err != nil {
		return
	}
	if _, err := io.WriteString(socket, message); err == nil {
		_, _ = io.CopyN(io.Discard, socket, maxLinger) // however it ends, the socket is closed next
	}
}
