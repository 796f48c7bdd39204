package api

import (
	"cmp"
	"net/http"
	"path"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"replicator/internal/base/tally"
)

func (s *server) getMetrics(x *exchange) error {
	if s.metrics == nil {
		return notFound(x)
	}
	return x.answerWith(s.metrics.OfRegion(s.region))
}

func (x *exchange) answerWith(h http.Handler) error {
	x.begun = true
	h.ServeHTTP(patientWriter{x.w, x}, x.Request)
	return nil
}

// patientWriter holds another package's handler to the deadlines of an exchange.
type patientWriter struct {
	http.ResponseWriter
	x *exchange
}

func (w patientWriter) Write(p []byte) (int, error) { return w.x.Write(p) }

// measured counts the requests of one pattern. The cluster's port has no metrics, since
// the follower has counted what it passes on.
func (s *server) measured(pattern string, h http.Handler) http.Handler {
	if s.metrics == nil {
		return h
	}
	if pattern == "/" {
		pattern = tally.Other
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, noted := time.Now(), &statusWriter{ResponseWriter: w}
		defer func() {
			s.metrics.ObserveHTTP(r.Method, pattern, cmp.Or(noted.status, http.StatusOK), time.Since(began))
		}()
		h.ServeHTTP(noted, r)
	})
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (s *server) measureCall(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	method := tally.Other
	if _, declared := methods[info.FullMethod]; declared {
		method = path.Base(info.FullMethod)
	}
	began := time.Now()
	err := handle(service, stream)
	s.metrics.ObserveGRPC(method, status.Code(err), time.Since(began))
	return err
}
