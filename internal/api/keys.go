package api

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"replicator/internal/api/requests"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/feed/await"
)

func (s *server) getKey(x *exchange) error {
	req := requests.KeyRead{
		Stream:  x.PathValue("stream"),
		Key:     x.PathValue("key"),
		Settled: x.query.choice("settled", "false", "true") == "true",
		After:   x.query.after(),
	}
	if x.query.err != nil {
		return x.query.err
	}
	if req.Key == "" {
		return problem.New(problem.Invalid, "the key is empty; name one, or leave out the last slash to list the keys")
	}
	known, err := entityTags("If-None-Match", x.Header["If-None-Match"], true)
	if err != nil {
		return err
	}
	var key wire.Key
	read := func(ctx context.Context) (err error) {
		key, err = s.region.Key(ctx, req)
		return err
	}
	c, waits := s.answerReservation(x), req.Settled || req.After.Cursor != ""
	defer c.release()
	// Most keys are small, and need not wait for the memory of a page. A large one is read again once it has that.
	req.MaxBytes = writeChunk
	err = s.waitIf(x.Context(), waits, read)
	if errors.Is(err, requests.ErrLargeKey) {
		req.MaxBytes = 0
		err = c.grow(x.Context(), pageAllowance)
		if err == nil {
			err = s.waitIf(x.Context(), waits, read)
		}
	} else if err == nil {
		err = c.grow(x.Context(), writeChunk)
	}
	if err != nil {
		return err
	}
	x.w.Header().Set("ETag", key.ETag)
	if matchesWeakly(known, key.ETag) {
		x.w.WriteHeader(http.StatusNotModified)
		return nil
	}
	key.Siblings = orEmpty(key.Siblings)
	return sendClaimed(x, c, key)
}

func (s *server) getKeys(x *exchange) error {
	req := requests.KeyList{Stream: x.PathValue("stream"), Prefix: x.query.text("prefix"), Page: x.query.text("page")}
	return s.answerList(x, func(ctx context.Context, limit int, after await.After) (any, error) {
		req.Limit, req.After = limit, after
		page, err := s.region.Keys(ctx, req)
		page.Keys = orEmpty(page.Keys)
		for i := range page.Keys {
			page.Keys[i].Siblings = orEmpty(page.Keys[i].Siblings)
		}
		return page, err
	})
}

// keepKeys hides a key's slashes and dots from the mux, which would redirect
// the keys a//b and a/./b to another key, a/b.
func keepKeys(mux http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.URL.Path, "/keys/") {
			mux.ServeHTTP(w, r)
			return
		}
		rest, isStream := strings.CutPrefix(r.URL.EscapedPath(), "/v1/streams/")
		stream, rest, _ := strings.Cut(rest, "/")
		if key, isKey := strings.CutPrefix(rest, "keys/"); isStream && isKey {
			r = r.WithContext(r.Context())
			r.URL = &url.URL{Path: r.URL.Path, RawPath: "/v1/streams/" + stream + "/keys/" + keyEscaper.Replace(key), RawQuery: r.URL.RawQuery}
		}
		mux.ServeHTTP(w, r)
	})
}

var keyEscaper = strings.NewReplacer("/", "%2F", ".", "%2E")
