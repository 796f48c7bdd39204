package api_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"replicator/internal/api/apipb"
	"replicator/internal/node/localmesh/meshtest"
)

func TestCompressedCallsAreReadWithinTheLimit(t *testing.T) {
	m := meshtest.Start(t, "a")
	client, zipped := dial(t, m.GRPC("a")), grpc.UseCompressor("gzip")
	large := cloudEvent("2", `"data":"`+strings.Repeat("x", 900<<10)+`"`)
	if receipt, err := client.Publish(t.Context(), request(cloudEvent("1"), large), zipped); err != nil || receipt.Accepted != 2 {
		t.Fatalf("got %v, %v", receipt, err)
	}
	if page, err := client.Read(t.Context(), &apipb.ReadRequest{Stream: "s"}, zipped); err != nil || idsOf(page) != "12" {
		t.Errorf("read %s, %v", idsOf(page), err)
	}
	// Memory that a refused call kept would be missed by the next ones.
	for range 6 {
		_, err := client.Publish(t.Context(), request(strings.Repeat(" ", 32<<20)), zipped)
		if status.Code(err) != codes.ResourceExhausted || !strings.Contains(err.Error(), "larger than") {
			t.Fatalf("got %v", err)
		}
	}
}
