package demo_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"replicator/internal/cli/demo/demotest"
	"replicator/internal/node/localmesh/meshtest"
)

func call(t *testing.T, method, url string, headers ...string) (status int, header http.Header, body string) {
	t.Helper()
	req, _ := http.NewRequestWithContext(t.Context(), method, url, nil)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, resp.Header, string(text)
}

func await(t *testing.T, url, want string) {
	t.Helper()
	meshtest.Eventually(t, func() error {
		if _, _, body := call(t, "GET", url); !strings.Contains(body, want) {
			return fmt.Errorf("%s lacks %s: %.1000s", url, want, body)
		}
		return nil
	})
}

func TestTheTrafficFillsEveryPage(t *testing.T) {
	t.Parallel()
	root := demotest.StartLive(t).URL("frankfurt")
	for path, want := range map[string]string{
		"/v1/streams/orders/events":               `"order.placed"`,
		"/v1/conflicts?state=open":                `"stream":"accounts"`,
		"/v1/windows/traffic":                     `"state":"closed"`,
		"/v1/streams/join.clicks/events":          `"join.matched"`,
		"/v1/sagas/checkout?state=completed":      `"order-500000"`,
		"/v1/sagas/checkout?state=compensated":    `"order-500001"`,
		"/v1/streams/orders/consumers/warehouse":  `"cursor"`,
		"/v1/streams/usage/consumers/lake-writer": `"cursor"`,
	} {
		await(t, root+path, want)
	}
}

func TestTheSwitchesIsolateAndHealARegion(t *testing.T) {
	t.Parallel()
	m := demotest.Start(t)
	root := m.URL("virginia")
	press := func(region, button string) {
		t.Helper()
		if status, header, body := call(t, "POST", root+"/demo/regions/"+region+"/"+button, "Origin", root); status != 200 || header.Get("Replicator-Demo") == "" {
			t.Fatalf("%s %s: %d %v %s", button, region, status, header, body)
		}
	}
	await(t, root+"/v1/status", `"region":"frankfurt","state":"up"`)
	press("frankfurt", "cut")
	press("sao-paulo", "cut")
	await(t, root+"/v1/status", `"region":"frankfurt","state":"down"`)
	press("sao-paulo", "heal")
	await(t, m.URL("sao-paulo")+"/v1/status", `"region":"virginia","state":"up"`)
	await(t, m.URL("sao-paulo")+"/v1/status", `"region":"frankfurt","state":"down"`)
	await(t, root+"/demo/state", fmt.Sprintf(`{"name":"frankfurt","url":%q,"cut":true}`, m.URL("frankfurt")))
	press("frankfurt", "heal")
	await(t, root+"/v1/status", `"region":"frankfurt","state":"up"`)

	if status, _, body := call(t, "POST", root+"/demo/regions/atlantis/cut"); status != 404 || !strings.Contains(body, "virginia") {
		t.Errorf("an unknown region: %d %s", status, body)
	}
	for _, header := range [][]string{{"Origin", "http://shop.example"}, {"Sec-Fetch-Site", "cross-site"}, {"Host", "shop.example"}} {
		for method, path := range map[string]string{"GET": "/demo/state", "POST": "/demo/regions/frankfurt/cut"} {
			if status, _, body := call(t, method, root+path, header...); status != 403 {
				t.Errorf("%s with %v: %d %s", path, header, status, body)
			}
		}
	}
	if _, _, body := call(t, "GET", root+"/demo/state"); strings.Contains(body, "true") {
		t.Errorf("a refused call cut a region: %s", body)
	}
}

func TestAnOrdinaryNodeHasNoSwitches(t *testing.T) {
	t.Parallel()
	root := meshtest.Start(t, "eu").URL("eu")
	for path, method := range map[string]string{"/demo/state": "GET", "/demo/regions/eu/cut": "POST", "/demo/regions/eu/heal": "POST"} {
		if status, header, _ := call(t, method, root+path); status != 404 || header.Get("Replicator-Demo") != "" {
			t.Errorf("%s: %d %v", path, status, header)
		}
	}
}
