package chaos_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"replicator/chaos"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// This shows what an HTTP client sees of a slow link, a partition and a black hole.
func Example() {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()

	network := chaos.NewNetwork(1)
	defer network.Close()
	address, err := network.Route("shop", "bank", server.Listener.Addr().String)
	if err != nil {
		log.Fatal(err)
	}
	call := func(timeout time.Duration) string {
		client := http.Client{Timeout: timeout, Transport: &http.Transport{DisableKeepAlives: true}}
		resp, err := client.Get("http://" + address)
		if os.IsTimeout(err) {
			return "timed out"
		}
		if err != nil {
			return "connection lost"
		}
		defer resp.Body.Close()
		return resp.Status
	}

	check(network.SetShape("shop", "bank", chaos.Shape{Delay: 20 * time.Millisecond, BytesPerSecond: 1 << 20}))
	start := time.Now()
	fmt.Println("slow:", call(time.Minute))
	fmt.Println("took a round trip:", time.Since(start) >= 40*time.Millisecond)

	check(network.Partition("shop", "bank"))
	fmt.Println("partitioned:", call(time.Minute))
	check(network.Heal("shop", "bank"))

	check(network.Blackhole("shop", "bank"))
	fmt.Println("black hole:", call(100*time.Millisecond))
	check(network.Heal("shop", "bank"))
	fmt.Println("healed:", call(time.Minute))

	// Output:
	// slow: 200 OK
	// took a round trip: true
	// partitioned: connection lost
	// black hole: timed out
	// healed: 200 OK
}

// This rehearses a partition with the replicator binary in PATH, and keeps the report.
func ExampleRunDrill() {
	report, err := chaos.RunDrill(context.Background(), chaos.DrillOptions{Name: "partition", Executable: "replicator", Seed: 7, For: 5 * time.Second})
	if err != nil {
		log.Fatal(err)
	}
	for _, v := range report.Verdicts {
		fmt.Println(v.Promise, v.Outcome, v.Details)
	}
	page, err := os.Create("partition.html")
	if err != nil {
		log.Fatal(err)
	}
	defer page.Close()
	if err := report.WriteHTML(page); err != nil {
		log.Print(err)
	}
}
