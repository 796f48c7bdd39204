package admission

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"replicator/internal/links/linkpb"
	"replicator/internal/links/peernet"
	"replicator/transport"
)

// inquireWithin bounds the wait for a peer that is silent.
const inquireWithin = 3 * time.Second

// Answer is what one node of a peer said, or why it said nothing.
type Answer struct {
	Peer, Address string
	*linkpb.Standing
	Err error
}

// Inquire asks every node of the peers at once. The answers are in the order of the
// peers' names. removed says that this region has removed them.
func Inquire(ctx context.Context, self Self, network *peernet.GRPC, peers map[string][]string, removed bool) []Answer {
	var answers []Answer
	for _, peer := range slices.Sorted(maps.Keys(peers)) {
		for _, address := range peers[peer] {
			answers = append(answers, Answer{Peer: peer, Address: address})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, inquireWithin)
	defer cancel()
	var asking sync.WaitGroup
	for i := range answers {
		asking.Go(func() {
			a, caller := &answers[i], self.caller(answers[i].Peer)
			caller.RemovedYou = removed
			a.Err = a.explain(network.Call(ctx, a.Peer, a.Address, transport.Limits{}.Window(), func(c linkpb.JoinClient) (err error) {
				a.Standing, err = c.Inquire(ctx, caller)
				if err == nil && !areNames(a.GetFounders()...) {
					return transport.Refuse("the other end did not introduce itself as a region")
				}
				return err
			}))
		})
	}
	asking.Wait()
	return answers
}

// explain adds the peer and its address to an error.
func (a Answer) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s at %s: %w", a.Peer, a.Address, err)
}
