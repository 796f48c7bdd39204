package api

import (
	"context"
	"io"
	"net/http"
	"strconv"
)

func (s *server) getBackup(x *exchange) error {
	if x.Method == http.MethodHead {
		x.begin(http.StatusOK, "application/x-tar")
		return nil
	}
	return s.wait(x.Context(), func(ctx context.Context) error {
		err := s.region.Backup(func(size int64) io.Writer {
			// The length lets a client tell a truncated backup from a whole one.
			x.w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
			x.begin(http.StatusOK, "application/x-tar")
			return untilDone{ctx, x}
		})
		if err != nil && x.begun && !x.broken && ctx.Err() == nil {
			s.log.Error("backup failed", "error", err)
		}
		return err
	})
}

// untilDone ends a long answer when the node shuts down.
type untilDone struct {
	ctx context.Context
	w   io.Writer
}

func (u untilDone) Write(p []byte) (int, error) {
	if err := u.ctx.Err(); err != nil {
		return 0, err
	}
	return u.w.Write(p)
}
