package metrics

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/codes"

	"replicator/internal/base/tally"
)

var (
	requestBuckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 60}
	httpMethods    = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodDelete}
)

type callMetrics struct {
	http, grpc         *prometheus.CounterVec
	httpTime, grpcTime *prometheus.HistogramVec
}

func newCallMetrics() callMetrics {
	count := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	duration := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: requestBuckets}, labels)
	}
	return callMetrics{
		http:     count("http_requests_total", "HTTP requests that have ended.", "method", "route", "code"),
		httpTime: duration("http_request_duration_seconds", "How long HTTP requests took, with any waiting that they asked for.", "method", "route"),
		grpc:     count("grpc_requests_total", "Calls of the gRPC API that have ended.", "method", "code"),
		grpcTime: duration("grpc_request_duration_seconds", "How long calls of the gRPC API took, with any waiting that they asked for.", "method"),
	}
}

// ObserveHTTP counts a request. The route must be the program's own text, and never the client's.
func (n *Node) ObserveHTTP(method, route string, status int, took time.Duration) {
	if !slices.Contains(httpMethods, method) {
		method = tally.Other
	}
	n.calls.http.WithLabelValues(method, route, strconv.Itoa(status)).Inc()
	n.calls.httpTime.WithLabelValues(method, route).Observe(took.Seconds())
}

// ObserveGRPC counts a call. The method must be the program's own text, and never the client's.
func (n *Node) ObserveGRPC(method string, code codes.Code, took time.Duration) {
	n.calls.grpc.WithLabelValues(method, code.String()).Inc()
	n.calls.grpcTime.WithLabelValues(method).Observe(took.Seconds())
}
