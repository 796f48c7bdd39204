package api

import (
	"time"

	"replicator/internal/api/access"
	"replicator/internal/api/dashboard"
	"replicator/internal/base/wire"
)

func (s *server) getDashboard(x *exchange) error {
	_ = x.conn.SetWriteDeadline(time.Now().Add(readTimeout))
	dashboard.ServePage(x.w, x.Request, s.guard.HasTokens())
	return nil
}

func (s *server) getAsset(x *exchange) error {
	_ = x.conn.SetWriteDeadline(time.Now().Add(readTimeout))
	if !dashboard.ServeAsset(x.w, x.Request, x.PathValue("file")) {
		return notFound(x)
	}
	return nil
}

func (s *server) getCaller(x *exchange) error {
	c := access.CallerOf(x.Context())
	return x.answer(wire.Caller{Name: c.Name, Role: c.Role.String(), Streams: c.Streams})
}
