package links

import (
	"errors"

	"replicator/internal/journal/batch"
	"replicator/internal/links/linkpb"
	"replicator/internal/links/peernet"
	"replicator/internal/mesh/membership"
	"replicator/vclock"
)

// scriptedNetwork is the peers of a story. Each serves the batches that the script has given
// it, and the story is told what it is asked for.
type scriptedNetwork struct {
	story *story
	// peers has those that are up.
	peers map[string][]*draft
	beats map[string]*scriptedBeats
}

func (n *scriptedNetwork) Connect(region, _ string, _ int32, _ func()) peernet.Conn {
	return &scriptedConn{scriptedNetwork: n, peer: region}
}

type scriptedConn struct {
	*scriptedNetwork
	peer     string
	received uint64
}

// Received always grows, so that the connection is never taken for silent.
func (c *scriptedConn) Received() uint64 {
	c.received++
	return c.received
}

func (*scriptedConn) Close() {}

func (c *scriptedConn) Watch(h *linkpb.Hello) peernet.Stream[*linkpb.Beat] {
	held, up := c.peers[c.peer]
	if !up {
		return &scriptedBeats{err: errors.New("connection refused")}
	}
	hello := &linkpb.Hello{
		OldestProtocol: oldestProtocol, NewestProtocol: newestProtocol, Region: c.peer, Incarnation: 1, Founders: h.GetFounders(), To: h.GetRegion(),
	}
	var heads batch.Heads
	for _, d := range held {
		heads = heads.With(d.Batch)
	}
	for _, head := range heads {
		hello.Heads = append(hello.Heads, &linkpb.Head{
			Region: head.Origin.Region, Incarnation: head.Origin.Incarnation, Seq: head.Seq, ShortHash: head.Hash.Short(),
		})
	}
	beat := &linkpb.Beat{Hello: hello, WallUnixSeconds: c.story.clock.Wall().Unix()}
	c.beats[c.peer] = &scriptedBeats{next: beat, last: beat}
	return c.beats[c.peer]
}

type scriptedBeats struct {
	next, last *linkpb.Beat
	err        error
}

func (b *scriptedBeats) Next() (beat *linkpb.Beat, ok bool, err error) {
	beat, b.next = b.next, nil
	return beat, beat != nil, b.err
}

// sign has the peer send a beat with a fence.
func (b *scriptedBeats) sign(f membership.Fence) {
	b.last.Hello.Fence = membership.Record{Fence: &f}.Encode()
	b.next = b.last
}

func (*scriptedBeats) Close() {}

func (c *scriptedConn) Pull(req *linkpb.PullRequest) peernet.Stream[[]byte] {
	p := &scriptedPull{c, vclock.Dot{Origin: originOf(req), Seq: req.GetAfter()}}
	c.story.say("asks %s for what follows %s", c.peer, dotText(p.sent))
	return p
}

type scriptedPull struct {
	*scriptedConn
	sent vclock.Dot
}

func (p *scriptedPull) Next() (chunk []byte, ok bool, err error) {
	for _, d := range p.peers[p.peer] {
		if d.Origin == p.sent.Origin && d.Last().Seq > p.sent.Seq {
			p.sent = d.Last()
			return d.Raw, true, nil
		}
	}
	return nil, false, nil
}

func (p *scriptedPull) Close() { p.story.say("stops asking %s for %s", p.peer, p.sent.Origin.Region) }
