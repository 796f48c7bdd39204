package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"time"

	"replicator/internal/base/problem"
)

// These paths are the nodes' own. Any other is a request that a follower passes on.
const (
	reportPath = "/cluster/report"
	copyPath   = "/cluster/copy"

	// refusedHeader flags an answer that does not come from the API.
	refusedHeader = "Replicator-Not-Leading"
)

func (n *Node) serve() {
	server := &http.Server{
		Handler: http.HandlerFunc(n.answer), ReadHeaderTimeout: answerWithin, IdleTimeout: 2 * time.Minute, ConnContext: withConn,
		ErrorLog: slog.NewLogLogger(n.opts.Log.Handler(), slog.LevelDebug),
	}
	defer server.Close()
	defer context.AfterFunc(n.life, func() { n.mux.http.Close() })()
	_ = server.Serve(n.mux.http) // it fails only when the listener is closed
}

func (n *Node) answer(w http.ResponseWriter, req *http.Request) {
	closeIfOutdated(w, req)
	if req.URL.Path == reportPath {
		_ = json.NewEncoder(w).Encode(n.report()) // the caller notices
		return
	}
	s := n.participant.Load()
	if s != nil {
		s.requests.RLock()
		defer s.requests.RUnlock()
	}
	if s == nil || s.life.Err() != nil || req.URL.Path != copyPath && !s.Leading() {
		w.Header().Set(refusedHeader, "1")
		http.Error(w, "node "+n.Name()+" is not ready", http.StatusServiceUnavailable)
		return
	}
	ctx, cancel := context.WithCancel(req.Context())
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	req = req.WithContext(ctx)
	if req.URL.Path == copyPath {
		s.sendCopy(w, req)
	} else {
		s.api.ServeHTTP(w, req)
	}
}

// Forward sends a request to the leader's API. The caller closes the answer's body.
// The call ends when the leader changes, since a silent one would never answer.
func (n *Node) Forward(req *http.Request) (*http.Response, error) {
	leader, address := n.leader()
	if leader == "" || leader == n.Name() {
		return nil, n.errNoLeader()
	}
	ctx, cancel := context.WithCancel(req.Context())
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		defer cancel()
		_ = n.await(ctx, func() bool { return n.Leader() != leader })
	}()
	stop := func() {
		cancel()
		<-watched
	}
	out := req.WithContext(ctx)
	target := *req.URL
	target.Scheme, target.Host = "http", address
	out.URL, out.RequestURI, out.Close = &target, "", false
	resp, err := n.client.RoundTrip(out)
	switch {
	case err != nil:
		stop()
		return nil, problem.New(problem.Unavailable, "node %s, which led %s, did not answer, and the request may or may not be stored; send it again: %v", leader, n.opts.Config.Name, err)
	case resp.Header.Get(refusedHeader) != "":
		defer stop()
		return nil, errors.Join(n.errNoLeader(), resp.Body.Close())
	}
	resp.Body = watchedBody{resp.Body, stop}
	return resp, nil
}

type watchedBody struct {
	io.ReadCloser
	stop func()
}

func (b watchedBody) Close() error {
	defer b.stop()
	return b.ReadCloser.Close()
}
