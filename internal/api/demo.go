package api

import (
	"net/http"

	"replicator/internal/base/wire"
)

// Demo is the switchboard of `demo --keep`. No file or flag gives a node one.
type Demo struct {
	State  func() wire.Demo
	SetCut func(region string, cut bool) error
}

// routes has none for a nil Demo.
func (d *Demo) routes() []route {
	if d == nil {
		return nil
	}
	setCut := func(cut bool) func(*server, *exchange) error {
		return func(_ *server, x *exchange) error {
			if err := d.SetCut(x.PathValue("name"), cut); err != nil {
				return err
			}
			return x.answer(d.State())
		}
	}
	return []route{
		{"GET", "/demo/state", reads(wholeMesh), nil, func(_ *server, x *exchange) error { return x.answer(d.State()) }},
		{"POST", "/demo/regions/{name}/cut", administers(wholeMesh), nil, setCut(true)},
		{"POST", "/demo/regions/{name}/heal", administers(wholeMesh), nil, setCut(false)},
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
