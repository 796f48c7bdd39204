package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"testing"

	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
)

func TestAnyTextIsASagasID(t *testing.T) {
	base := meshtest.Start(t, "a").URL("a")
	const rules = `sagas: {buy: {start: {stream: orders, type: placed}, steps: [{name: pay, stream: pay, command: charge, timeout: 1h}]}}`
	decoded[wire.RulesChange](t, send(t, "PUT", base+"/v1/rules", rules))
	ids := []string{"..", "/", "a", "a/", "a/./b", "a//b", "a/b", "a/keys/b", "a/retry", "retry"}
	for i, id := range ids {
		subject, _ := json.Marshal(id)
		publish(t, feedOf(base, "orders"), `{"specversion":"1.0","source":"/shop","type":"placed","id":"`+strconv.Itoa(i)+`","subject":`+string(subject)+`}`)
	}
	meshtest.Eventually(t, func() error {
		if n := len(read(t, feedOf(base, "pay")+"?region=a").Events); n != len(ids) {
			return fmt.Errorf("%d commands", n)
		}
		return nil
	})
	for _, id := range ids {
		for _, path := range []string{base + "/v1/sagas/buy/" + id, base + "/v1/sagas/buy/" + url.PathEscape(id)} {
			if s := decoded[wire.Saga](t, send(t, "GET", path, "")); s.ID != id || s.State != "running" {
				t.Errorf("%s gave %+v", path, s)
			}
			wantProblem(t, send(t, "POST", path+"/retry", ""), http.StatusConflict, strconv.Quote(id))
		}
	}
	for _, path := range []string{"/v1/sagas", "/v1/sagas/buy"} {
		var listed []string
		for next, more := "", true; more; more = next != "" {
			query := "?state=running&limit=3"
			if next != "" {
				query += "&page=" + next
			}
			page := decoded[wire.Sagas](t, send(t, "GET", base+path+query, ""))
			for _, s := range page.Sagas {
				listed = append(listed, s.ID)
			}
			next = page.Next
		}
		if !slices.Equal(listed, ids) {
			t.Errorf("%s lists %q", path, listed)
		}
	}
	wantProblem(t, send(t, "GET", base+"/v1/sagas/buy/b", ""), http.StatusNotFound, "knows no saga")
	wantProblem(t, send(t, "GET", base+"/v1/sagas/buyy?state=stuck", ""), http.StatusNotFound, "it has buy")
	decoded[wire.RulesChange](t, send(t, "PUT", base+"/v1/rules", "{}"))
	if page := decoded[wire.Sagas](t, send(t, "GET", base+"/v1/sagas/buy", "")); len(page.Sagas) != len(ids) {
		t.Errorf("without its rule, the saga lists %+v", page)
	}
	wantProblem(t, send(t, "GET", base+"/v1/sagas/buy/", ""), http.StatusBadRequest, "the id is empty")
	wantProblem(t, send(t, "GET", base+"/v1/sagas?state=done", ""), http.StatusBadRequest, "`state`")
	wantProblem(t, send(t, "POST", base+"/v1/sagas/buy/a", ""), http.StatusMethodNotAllowed, "/retry")
	wantProblem(t, send(t, "GET", feedOf(base, "pay")+"?region=b", ""), http.StatusMisdirectedRequest, "this is region a")
}
