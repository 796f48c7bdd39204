package api

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"replicator/internal/api/access"
	"replicator/internal/api/apipb"
	"replicator/internal/api/requests"
	"replicator/internal/base/alarm"
	"replicator/internal/base/codec"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
)

const (
	// appliedHeader says how far the leader had come when it answered a follower.
	appliedHeader = "Replicator-Applied"
	// grpcPublishPath takes the message of a gRPC publish from a follower.
	grpcPublishPath = "/grpc/publish"
	statusWithin    = time.Second
)

// servedByFollowers holds the paths whose POST is never passed on to the leader.
var servedByFollowers = []string{"/v1/replay", "/v1/rejoin", grpcPublishPath}

func isWrite(r route) bool {
	return r.method != http.MethodGet && !slices.Contains(servedByFollowers, r.path)
}

// LeaderHandler returns the API as a leader offers it to its followers.
func LeaderHandler(r *requests.Handler, log *slog.Logger) http.Handler {
	s := newServer(context.Background(), r, nil, log)
	s.forFollowers = true
	// The stream is in the message, so the handler checks it.
	grpcPublish := route{"POST", grpcPublishPath, writes(filtered), nil, (*server).postGRPCPublish}
	api := s.serve(slices.Concat(routes, []route{grpcPublish}, groupCallRoutes()), notFound)
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		// A publish, like a worker's call, shows in the journal; any other write may wait for the fold.
		isPublish := strings.HasPrefix(req.URL.Path, "/grpc/") || req.Method == http.MethodPost && strings.HasPrefix(req.URL.Path, "/v1/streams/")
		api.ServeHTTP(stampedWriter{w, r, !isPublish}, req)
	})
}

type stampedWriter struct {
	http.ResponseWriter
	region   *requests.Handler
	withFold bool
}

func (w stampedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w stampedWriter) WriteHeader(status int) {
	applied := w.region.Applied()
	if !w.withFold {
		applied.Folded = nil
	}
	var clocks codec.Writer
	clocks.Clock(applied.Held)
	clocks.Clock(applied.Folded)
	w.Header().Set(appliedHeader, base64.RawURLEncoding.EncodeToString(clocks))
	w.ResponseWriter.WriteHeader(status)
}

// askLeader returns the leader's answer to a write, once this node shows the write too.
func (s *server) askLeader(req *http.Request) (*http.Response, error) {
	setCaller(req, access.CallerOf(req.Context()))
	resp, err := s.region.Participant.Node().Forward(req)
	if err != nil {
		return nil, err
	}
	clocks, _ := base64.RawURLEncoding.DecodeString(resp.Header.Get(appliedHeader))
	resp.Header.Del(appliedHeader)
	r := codec.NewReader(clocks)
	if err := s.region.Reach(req.Context(), requests.Applied{Held: r.Clock(), Folded: r.Clock()}); err != nil {
		resp.Body.Close()
		return nil, err
	}
	return resp, nil
}

// forward has the leader answer a request. The body is read here, so that a slow
// client is this node's to deal with.
func (s *server) forward(x *exchange) error {
	lasting := x.URL.Query().Has("after") || x.URL.Query().Has("ack") || x.URL.Query().Has("wait")
	body, err := s.readBody(x, maxBody, errBodyTooLarge, lasting)
	if err != nil {
		return err
	}
	// The transport may still be reading a body after it has returned, so the buffer is not used again.
	defer body.claim.release()
	return s.waitIf(x.Context(), lasting, func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, x.Method, x.URL.RequestURI(), bytes.NewReader(body.bytes))
		if err != nil {
			return err
		}
		req.Header, req.Host = x.Header.Clone(), x.Host
		for _, name := range []string{"Content-Encoding", "Connection", "Expect", "Upgrade", "Te"} {
			req.Header.Del(name)
		}
		resp, err := s.askLeader(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		maps.Copy(x.w.Header(), resp.Header)
		x.w.WriteHeader(resp.StatusCode)
		x.begun = true
		_, err = io.Copy(x, resp.Body)
		return err
	})
}

func (s *server) forwardGRPC(ctx context.Context, request *body) (receipt wire.Receipt, _ error) {
	// net/http may still read the bytes after it has answered, so they must not be used again.
	request.buffer = nil
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, grpcPublishPath, bytes.NewReader(request.bytes))
	if err != nil {
		return receipt, err
	}
	resp, err := s.askLeader(req)
	if err != nil {
		return receipt, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return receipt, refusalIn(resp)
	}
	if err := json.NewDecoder(resp.Body).Decode(&receipt); err != nil {
		return receipt, brokeOff(err)
	}
	return receipt, nil
}

// refusalIn returns the error that the leader has answered with.
func refusalIn(resp *http.Response) error {
	var answer details
	if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil {
		return brokeOff(err)
	}
	for kind, verdict := range statusByKind {
		if verdict.status == resp.StatusCode {
			return problem.New(kind, "%s", answer.Detail)
		}
	}
	return problem.New(problem.Unavailable, "%s", answer.Detail)
}

func brokeOff(err error) error {
	return problem.New(problem.Unavailable, "the leader's answer broke off; send the request again: %v", err)
}

func (s *server) postGRPCPublish(x *exchange) error {
	body, err := s.readBody(x, maxBody, errBodyTooLarge, false)
	if err != nil {
		return err
	}
	defer body.release()
	var in apipb.PublishRequest
	if err := decodeRequest(body.bytes, &in); err != nil {
		return problem.New(problem.Invalid, "the body is not a PublishRequest: %w", err)
	}
	if err := s.checkStream(x.Context(), in.Stream); err != nil {
		return err
	}
	req, err := publishRequest(&in)
	if err != nil {
		return err
	}
	receipt, err := s.publish(x.Context(), req)
	if err != nil {
		return err
	}
	return x.answer(receipt)
}

// status gives a follower the leader's links and alarms, since it has none of its own.
func (s *server) status(ctx context.Context) wire.Status {
	own := s.region.Status()
	if !s.region.Follows() {
		return own
	}
	ctx, cancel := context.WithTimeout(ctx, statusWithin)
	defer cancel()
	// The follower itself leaves out what its caller may not see, but cannot do so with queues that were only counted.
	leader, err := s.leaderStatus(ctx, access.Anyone())
	if c := access.CallerOf(ctx); err == nil && leader.MoreBehind > 0 && !c.Unlimited() {
		var part wire.Status
		part, err = s.leaderStatus(ctx, c)
		leader.Behind, leader.MoreBehind = part.Behind, part.MoreBehind
	}
	if err != nil {
		if !slices.ContainsFunc(own.Alarms, func(a wire.Alarm) bool { return a.Code == string(alarm.NoLeader) }) {
			own.Alarms = append(own.Alarms, wire.Alarm{Code: string(alarm.NoLeader), Since: time.Now().UTC(), Detail: "the state of the links is not known: " + err.Error()})
		}
		return own
	}
	own.Peers, own.Removing, own.Stranded = leader.Peers, leader.Removing, leader.Stranded
	own.Sources, own.Sinks, own.Webhooks = leader.Sources, leader.Sinks, leader.Webhooks
	own.Behind, own.MoreBehind = leader.Behind, leader.MoreBehind
	own.Alarms = append(slices.DeleteFunc(own.Alarms, func(a wire.Alarm) bool {
		return slices.ContainsFunc(leader.Alarms, func(b wire.Alarm) bool { return a.Code == b.Code && a.Detail == b.Detail })
	}), leader.Alarms...)
	slices.SortStableFunc(own.Alarms, func(a, b wire.Alarm) int { return a.Since.Compare(b.Since) })
	return own
}

func (s *server) leaderStatus(ctx context.Context, as access.Caller) (status wire.Status, _ error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "/v1/status", nil)
	if err != nil {
		return status, err
	}
	setCaller(req, as)
	resp, err := s.region.Participant.Node().Forward(req)
	if err != nil {
		return status, err
	}
	defer resp.Body.Close()
	err = json.NewDecoder(resp.Body).Decode(&status)
	return status, err
}
