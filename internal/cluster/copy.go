package cluster

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"time"

	"replicator/internal/base/codec"
	"replicator/internal/base/problem"
	"replicator/internal/datadir"
	"replicator/internal/datadir/backup"
	"replicator/internal/journal"
)

// A copy that moves no bytes for copySilence is given up.
const copySilence = 5 * time.Minute

// sendCopy streams the region's origin, and then a snapshot in the format of a backup.
// The request's query is the clock that the caller's journal must reach.
func (s *Participant) sendCopy(w http.ResponseWriter, req *http.Request) {
	n := s.node
	encoded, _ := hex.DecodeString(req.URL.RawQuery)
	if needed, err := decodeClock(encoded); err != nil || !s.covers(needed) {
		http.Error(w, "node "+n.Name()+" is behind too", http.StatusServiceUnavailable)
		return
	}
	n.copying.Add(1)
	defer func() {
		n.copiedAt.Store(new(time.Now()))
		n.copying.Add(-1)
	}()
	snapshot, err := s.Snapshot()
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	defer snapshot.Close()
	conn := http.NewResponseController(w)
	defer context.AfterFunc(req.Context(), func() { _ = conn.SetWriteDeadline(time.Now()) })()
	var origin codec.Writer
	origin.Origin(s.Self)
	err = writePrefixed(w, origin)
	if err == nil {
		err = backup.Write(w, snapshot)
	}
	if errors.As(err, new(*journal.Damage)) {
		n.end(err)
	} else if err != nil {
		n.opts.Log.Warn("a copy for another node broke off", "error", err)
	}
}

// HasData reports whether the region can be opened without Prepare.
func (n *Node) HasData() bool {
	n.applying.Lock()
	defer n.applying.Unlock()
	return !n.state.Blank() && n.hasData.Load() && !n.needsCopy
}

// Prepare returns once the data directory can be opened: at once, or when the cluster has
// been founded, or when another node has sent a copy. The region must be closed.
func (n *Node) Prepare(ctx context.Context) error {
	if err := n.await(ctx, func() bool { return !n.state.Blank() }); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(n.life, cancel)()
	// The leader is asked first: it then keeps its log for as long as the copy takes.
	for wait := retryEvery; !n.HasData(); wait = min(2*wait, 2*time.Second) {
		for _, name := range append([]string{n.Leader()}, n.names()...) {
			if r, _ := n.latest(name); !r.InSession || n.HasData() {
				continue
			}
			if err := n.fetchCopy(ctx, name); err != nil && ctx.Err() == nil {
				n.opts.Log.Warn("no copy of the region yet", "from", name, "error", err)
			}
		}
		if !n.HasData() {
			pause(ctx, wait)
		}
		if ctx.Err() != nil {
			return cmp.Or(context.Cause(n.life), ctx.Err())
		}
	}
	return nil
}

// Waiting says what keeps the region from being opened.
func (n *Node) Waiting() error {
	if n.Leader() == "" {
		return n.errNoLeader()
	}
	return problem.New(problem.Unavailable, "node %s is copying %s from another node; use that one meanwhile", n.Name(), n.opts.Config.Name)
}

func (n *Node) fetchCopy(ctx context.Context, from string) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(copySilence, cancel)
	defer silence.Stop()
	n.applying.Lock()
	needed := n.needed
	n.applying.Unlock()
	body, err := n.get(ctx, n.opts.Config.Cluster.Nodes[from], copyPath+"?"+hex.EncodeToString(encodeClock(needed)))
	if err != nil {
		return err
	}
	defer body.Close()
	n.opts.Log.Info("copying the region", "node", n.Name(), "from", from)
	encoded, err := readPrefixed(body)
	r := codec.NewReader(encoded)
	origin := r.Origin()
	if err := cmp.Or(err, r.Close()); err != nil {
		return err
	}
	staging, err := datadir.Stage(n.opts.Config, n.opts.FS)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, staging.Close()) }()
	if err := staging.Reset(); err != nil {
		return err
	}
	manifest, err := backup.Read(timedReader{body, silence}, staging)
	if err != nil {
		return err
	}
	if err := staging.Install(manifest, origin); err != nil {
		return err
	}
	n.hasData.Store(true)
	n.applying.Lock()
	defer n.applying.Unlock()
	n.needsCopy = false
	return nil
}

// timedReader restarts a timer at each read.
type timedReader struct {
	io.Reader
	silence *time.Timer
}

func (r timedReader) Read(p []byte) (int, error) {
	r.silence.Reset(copySilence)
	return r.Reader.Read(p)
}
