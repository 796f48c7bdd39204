package api

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"replicator/internal/api/access"
	"replicator/internal/api/metrics"
	"replicator/internal/api/requests"
	"replicator/internal/base/problem"
)

// NewHTTPServer returns a server for the HTTP API with its limits set. Shutdown
// ends long polls and streams at once, and lets other requests finish.
func NewHTTPServer(r *requests.Handler, guard *access.Guard, m *metrics.Node, log *slog.Logger, demo *Demo) *http.Server {
	stopping, stop := context.WithCancel(context.Background())
	s := newServer(stopping, r, guard, log)
	s.metrics = m
	var open atomic.Int64
	// A ReadTimeout or WriteTimeout would end long polls and slow uploads
	// alike, so each exchange sets deadlines as its bytes move.
	srv := &http.Server{
		Handler:           demo.announce(s.serve(withDescription(slices.Concat(routes, demo.routes())), notFound)),
		ReadHeaderTimeout: sendTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeader,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ConnState: func(conn net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				connections := open.Add(1)
				if connections > maxConnections {
					conn.Close()
				}
			case http.StateClosed, http.StateHijacked:
				open.Add(-1)
			}
		},
	}
	srv.RegisterOnShutdown(stop)
	return srv
}

func notFound(x *exchange) error {
	return problem.New(problem.NotFound, "there is nothing at %.200q; events are at /v1/streams/STREAM/events, and docs/api.md lists the rest", x.URL.Path)
}

// serve is the only way from a request to a route. Other paths go to otherwise, with any valid token.
func (s *server) serve(routes []route, otherwise func(*exchange) error) http.Handler {
	paths := map[string]map[string]route{"/": nil}
	for _, r := range routes {
		if paths[r.path] == nil {
			paths[r.path] = map[string]route{}
		}
		paths[r.path][r.method] = r
		if r.method == http.MethodGet {
			paths[r.path][http.MethodHead] = r
		}
	}
	mux := http.NewServeMux()
	for path, methods := range paths {
		mux.Handle(path, s.measured(path, s.adapt(func(x *exchange) error {
			caller, err := s.identify(x, methods[x.Method].need == anyone)
			if err != nil {
				return err
			}
			ctx, leave := caller.Enter(x.Context())
			defer leave()
			x.Request = x.WithContext(ctx)
			if methods == nil {
				return otherwise(x)
			}
			if err := s.dispatch(x, methods); err != nil {
				return cmp.Or(revoked(ctx), err)
			}
			return nil
		})))
	}
	return keepSagaIDs(keepKeys(mux))
}

func (s *server) dispatch(x *exchange, methods map[string]route) (err error) {
	r, ok := methods[x.Method]
	if !ok {
		allowed := strings.Join(slices.Sorted(maps.Keys(methods)), ", ")
		x.w.Header().Set("Allow", allowed)
		return refuse(http.StatusMethodNotAllowed, "%.20q is not a method of this path; use one of %s", x.Method, allowed)
	}
	if err := s.authorize(x.Context(), r.need, x.PathValue); err != nil {
		return err
	}
	x.query, err = parseQuery(x.URL.RawQuery, r.params)
	if err != nil {
		return err
	}
	if s.region != nil && s.region.Follows() && isWrite(r) {
		return s.forward(x)
	}
	return r.serve(s, x)
}

func (s *server) adapt(serve func(*exchange) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := &exchange{Request: r, w: w, conn: http.NewResponseController(w), unread: r.ContentLength != 0}
		if x.unread {
			// net/http reads a body that we ignore, and would wait for it for ever.
			_ = x.conn.SetReadDeadline(time.Now().Add(sendTimeout))
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if err := serve(x); err != nil {
			s.fail(x, err)
		}
		// net/http sends what is still buffered after we return.
		if !x.broken {
			_ = x.conn.SetWriteDeadline(time.Now().Add(readTimeout))
		}
	})
}
