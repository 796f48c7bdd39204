package api

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"replicator/internal/api/access"
	"replicator/internal/api/requests"
	"replicator/internal/base/problem"
	"replicator/internal/feed/await"
)

func (s *server) getSagas(x *exchange) error {
	req := requests.SagaList{Name: x.PathValue("name"), State: x.query.text("state"), Prefix: x.query.text("prefix"), Page: x.query.text("page")}
	return s.answerList(x, func(ctx context.Context, limit int, after await.After) (any, error) {
		req.Limit, req.After = limit, after
		return s.region.Sagas(ctx, req)
	})
}

func (s *server) getSaga(x *exchange) error {
	id, after := x.PathValue("id"), x.query.after()
	if x.query.err != nil {
		return x.query.err
	}
	if id == "" {
		return problem.New(problem.Invalid, "the id is empty; name one, or leave out the last slash to list the instances")
	}
	return s.answerOne(x, after, false, func() (any, error) {
		instance, err := s.region.Saga(x.Context(), x.PathValue("name"), id, await.After{})
		return instance, s.ifStillSeen(x.Context(), "saga."+x.PathValue("name"), err)
	})
}

// postSagaRetry shares its pattern with getSaga, because an id may itself end in /retry.
func (s *server) postSagaRetry(x *exchange) error {
	id, ok := strings.CutSuffix(x.PathValue("id"), "/retry")
	if !ok {
		x.w.Header().Set("Allow", "GET, HEAD")
		return refuse(http.StatusMethodNotAllowed, "an instance can only be read; to retry it, POST to /v1/sagas/NAME/ID/retry")
	}
	return s.answerAfter(x, func(ctx context.Context, after await.After) (any, error) {
		receipt, err := s.region.RetrySaga(ctx, x.PathValue("name"), id, after)
		if err == nil {
			// The event cannot name its author: two people's retries must be one event.
			s.log.Info("saga retried", "saga", x.PathValue("name"), "id", id, "author", access.CallerOf(ctx).Name)
		}
		return receipt, err
	})
}

// keepSagaIDs does for an instance's id what keepKeys does for a key.
func keepSagaIDs(next http.Handler) http.Handler {
	const prefix = "/v1/sagas/"
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if rest, isSaga := strings.CutPrefix(r.URL.EscapedPath(), prefix); isSaga {
			if name, id, ok := strings.Cut(rest, "/"); ok {
				r = r.WithContext(r.Context())
				r.URL = &url.URL{Path: r.URL.Path, RawPath: prefix + name + "/" + keyEscaper.Replace(id), RawQuery: r.URL.RawQuery}
			}
		}
		next.ServeHTTP(w, r)
	})
}

// inRegion refuses a read that names another region. With scope=home, an answer
// from the wrong one would move the reader's cursor past events that it never got.
func inRegion(serve func(*server, *exchange) error) func(*server, *exchange) error {
	return func(s *server, x *exchange) error {
		if err := s.checkRegion(x.query.text("region")); err != nil {
			return err
		}
		return serve(s, x)
	}
}

func (s *server) checkRegion(want string) error {
	if want != "" && want != s.region.Self.Region {
		return refuse(http.StatusMisdirectedRequest, "this is region %s, and the call is for %.64q; use only the addresses of that region", s.region.Self.Region, want)
	}
	return nil
}
