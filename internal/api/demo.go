package api

import (
	"net/http"

	"replicator/internal/base/wire"
)

// Demo is the switchboard of `demo --keep`. No file or flag gives a node one.
type Demo struct {
	State       func() wire.Demo
	SetIsolated func(region string, interrupt bool) error
}

// routes has none for a nil Demo.
func (d *Demo) routes() []route {
	if d == nil {
		return nil
	}
	setIsolated := func(interrupt bool) func(*server, *exchange) error {
		return func(_ *server, x *exchange) error {
			if err := d.SetIsolated(x.PathValue("name"), interrupt); err != nil {
				return err
			}
			return x.answer(d.State())
		}
	}
	return []route{
		{"GET", "/demo/state", reads(wholeMesh), nil, func(_ *server, x *exchange) error { return x.answer(d.State()) }},
		{"POST", "/demo/regions/{name}/cut", administers(wholeMesh), nil, setIsolated(true)},
		{"POST", "/demo/regions/{name}/heal", administers(wholeMesh), nil, setIsolated(false)},
	}
}

// announce tells the dashboard that the routes exist, so that it need not try them elsewhere.
func (d *Demo) announce(next http.Handler) http.Handler {
	if d == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Replicator-Demo", "true")
		next.ServeHTTP(w, r)
	})
}
