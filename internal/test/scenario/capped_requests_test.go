package scenario

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"replicator/client"
	"replicator/internal/api/apipb"
	"replicator/internal/rules/expr"
)

func TestCappedRulesWithALongKeyAreRefused(t *testing.T) {
	atEachSize(t, func(t *testing.T, times int) {
		f := startCapped(t, "a", 300)
		// A document cannot be ten times as large, so it is sent ten times.
		for range times {
			document := strings.Repeat("k", 800_000) + ": [" + strings.Repeat("a,", 20_000) + "a]"
			_, err := f.clients["a"].ApplyRules(t.Context(), []byte(document), client.ApplyOptions{})
			if err == nil || !strings.Contains(err.Error(), "shorter keys") {
				t.Fatalf("got %.300v", err)
			}
		}
		f.apply("retention: 1d")
	})
}

func TestCappedRulesThatCostTooMuchToCompileAreRefused(t *testing.T) {
	atEachSize(t, func(t *testing.T, times int) {
		f := startCapped(t, "a", 300)
		filters, schemas := "windows:\n", "streams:\n"
		for _, name := range numbered("w", times) {
			filters += fmt.Sprintf(`  %s: {stream: s, tumbling: 1m, aggregates: {n: count}, where: 'subject.matches(r"(?i)%s")'}`+"\n", name, strings.Repeat(`[B-\x{1e942}]`, 300))
		}
		for _, name := range numbered("s", 100*times) {
			schemas += fmt.Sprintf("  %s: {schema: {pattern: '%s'}}\n", name, strings.Repeat("a{1000}", 40))
		}
		for _, document := range []string{filters, schemas} {
			_, err := f.clients["a"].ApplyRules(t.Context(), []byte(document), client.ApplyOptions{})
			wantRefusal(t, err, 400, expr.ErrSpent.Error())
		}
		f.apply("retention: 1d")
	})
}

// encoded sends bytes as they are, so that many calls can share one message.
type encoded []byte

func (e encoded) Marshal(any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(e)}, nil
}

func (encoded) Unmarshal(data mem.BufferSlice, v any) error {
	return proto.Unmarshal(data.Materialize(), v.(proto.Message))
}

func (encoded) Name() string { return "proto" }

// serveGRPC starts a region again with a gRPC listener, and returns its address.
func (f *fleet) serveGRPC(region string) string {
	f.signal(region, syscall.SIGTERM)
	text, err := os.ReadFile(f.file(region))
	must(f.t, err)
	must(f.t, os.WriteFile(f.file(region), []byte(strings.Replace(string(text), "listen: {", "listen: {grpc: '127.0.0.1:0', ", 1)), 0o600))
	f.serve(region)
	return regexp.MustCompile(`grpc=(\S+)`).FindStringSubmatch(f.process(region).output())[1]
}

func TestCappedLargeGRPCRequestsAtOnce(t *testing.T) {
	atEachSize(t, func(t *testing.T, times int) {
		f := startCapped(t, "a", 700)
		address := f.serveGRPC("a")
		request := &apipb.PublishRequest{Stream: "s"}
		for i := range 32 {
			request.Events = append(request.Events, eventWith(fmt.Sprint(i), "data", strings.Repeat("x", 960<<10)))
		}
		message, err := proto.Marshal(request)
		must(t, err)
		publish := func() error {
			conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
			if err != nil {
				return err
			}
			defer conn.Close()
			_, err = apipb.NewReplicatorClient(conn).Publish(t.Context(), nil, grpc.ForceCodecV2(encoded(message)))
			return err
		}
		var calls sync.WaitGroup
		for range 64 * times {
			calls.Go(func() {
				// A call may be refused, or interrupted for being slow, and is then sent again.
				if code := status.Code(publish()); code != codes.OK && code != codes.ResourceExhausted && code != codes.Canceled {
					t.Errorf("a call ended with %v", code)
				}
			})
		}
		calls.Wait()
		f.eventually(publish)
		f.converge(32)
	})
}
