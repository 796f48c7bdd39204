package sim

import (
	"errors"
	"time"

	"replicator/internal/links/peernet"
	"replicator/transport"
)

type packet[T any] struct {
	message T
	size    int
	err     error
	at      time.Duration
}

// stream carries one call's messages in order, within the window.
type stream[T any] struct {
	conn    *conn
	open    func(peernet.Server) (peernet.Source[T], error)
	split   func(*stream[T], T)
	opensAt time.Duration
	source  peernet.Source[T]

	// The first `arrived` packets are at the puller. All of them count against the window.
	packets          []packet[T]
	arrived, untaken int
	closed           bool
}

func openStream[T any](c *conn, open func(peernet.Server) (peernet.Source[T], error), split func(*stream[T], T)) *stream[T] {
	s := &stream[T]{conn: c, open: open, split: split, opensAt: max(c.w.now, c.dialledAt) + c.route.delay}
	c.streams = append(c.streams, s)
	return s
}

func (s *stream[T]) post(message T, size int, err error) {
	s.packets = append(s.packets, packet[T]{message, size, err, s.conn.w.send(s.conn.route, size)})
	s.untaken += size
}

func (s *stream[T]) move() bool {
	c := s.conn
	if s.closed {
		s.release()
		return false
	}
	if c.to.pauses == 0 && c.w.now >= s.opensAt {
		if err := s.serve(); err != nil {
			if !transport.Refused(err) {
				err = errors.New(err.Error()) // only the text crosses a network
			}
			s.release()
			s.post(*new(T), 0, err)
		}
	}
	for ; s.arrived < len(s.packets) && s.packets[s.arrived].at <= c.w.now; s.arrived++ {
		c.received += uint64(s.packets[s.arrived].size)
	}
	return true
}

func (s *stream[T]) serve() (err error) {
	if open := s.open; open != nil {
		s.open = nil
		s.source, err = open(s.conn.server.Links.Server())
		if err != nil {
			return err
		}
	}
	for s.source != nil && s.untaken < s.conn.window {
		message, ok, err := s.source.Next()
		if !ok {
			return err
		}
		s.split(s, message)
	}
	return nil
}

func (s *stream[T]) release() {
	if s.source != nil {
		s.source.Close()
		s.source = nil
	}
}

func (s *stream[T]) Next() (message T, ok bool, err error) {
	if s.arrived == 0 {
		return message, false, s.conn.err
	}
	p := s.packets[0]
	if p.err != nil {
		return message, false, p.err
	}
	s.packets = s.packets[1:]
	s.arrived--
	s.untaken -= p.size
	return p.message, true, nil
}

func (s *stream[T]) Close() { s.closed = true }
