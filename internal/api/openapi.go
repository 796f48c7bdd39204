package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"replicator/internal/api/openapi"
)

// withDescription adds /openapi.json, which describes the routes and itself.
func withDescription(routes []route) (all []route) {
	document := sync.OnceValues(func() ([]byte, error) { return describeRoutes(all) })
	all = append(slices.Clone(routes), route{"GET", "/openapi.json", anyone, nil, func(_ *server, x *exchange) error {
		text, err := document()
		if err != nil {
			return err
		}
		return x.answer(json.RawMessage(text))
	}})
	return all
}

const introduction = `The HTTP API of one region of a cross-region, active-active event replicator.

An unknown, repeated or malformed query parameter is a 400, and an empty one counts as absent. Every GET also takes HEAD. ` +
	`A body may have "Content-Encoding: gzip". Later versions may add fields to answers. ` +
	`A security requirement names the least role that a token needs: read, write or admin.`

func describeRoutes(routes []route) ([]byte, error) {
	a := openapi.API{
		Info:       object{"title": "replicator", "version": "1", "description": introduction},
		Parameters: parameters, Headers: answerHeaders, Problems: map[int]openapi.Answer{}, Types: bodyTypes,
	}
	for _, r := range routes {
		d := openapi.Route{Method: r.method, Path: publicPath(r), Query: r.params, Access: "It takes no token."}
		if r.need != anyone {
			d.Role = r.need.role.String()
			d.Access = fmt.Sprintf("It needs the role %v. A token that is limited to some streams %s.", r.need.role, ofLimitedTokens[r.need.scope])
		}
		d.Operation = operations[r.method+" "+d.Path]
		d.Errors = slices.Concat(d.Errors, usualErrors(r, d.Body != nil))
		a.Routes = append(a.Routes, d)
		for _, status := range d.Errors {
			a.Problems[status] = problemAnswer(status)
		}
	}
	return a.Document()
}

// publicPath is a route's pattern as a caller writes it.
func publicPath(r route) string {
	path := strings.NewReplacer("...}", "}", "{$}", "").Replace(r.path)
	if r.method+" "+path == "POST /v1/sagas/{name}/{id}" {
		return path + "/retry"
	}
	return path
}

var ofLimitedTokens = map[scope]string{
	wholeMesh: "is refused", filtered: "reaches only what concerns them", ofStream: "must have this one",
	ofWindow: "must have every stream that the rule has had", ofSaga: "must have every stream that the saga has had",
}

// usualErrors are those that follow from the shape of a route.
func usualErrors(r route, hasBody bool) []int {
	statuses := []int{http.StatusBadRequest, http.StatusForbidden, http.StatusInternalServerError, http.StatusServiceUnavailable}
	if r.need != anyone {
		statuses = append(statuses, http.StatusUnauthorized, http.StatusTooManyRequests, http.StatusGatewayTimeout)
	}
	if strings.Contains(publicPath(r), "{") {
		statuses = append(statuses, http.StatusNotFound)
	}
	if hasBody {
		statuses = append(statuses, http.StatusRequestTimeout, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType)
	}
	return statuses
}

var problemMeanings = map[int]openapi.Answer{
	http.StatusBadRequest:            {Description: "A bad event, body, name, parameter or cursor."},
	http.StatusUnauthorized:          {Description: "No token, or one that is not known.", Headers: []string{"WWW-Authenticate"}},
	http.StatusForbidden:             {Description: "The token lacks the role or the stream, or a web page of another origin made the call."},
	http.StatusNotFound:              {Description: "What the call names does not exist here."},
	http.StatusRequestTimeout:        {Description: "The body stopped arriving."},
	http.StatusConflict:              {Description: "The present state does not allow it, or a concurrent change came first."},
	http.StatusGone:                  {Description: "Events after the cursor were trimmed."},
	http.StatusPreconditionFailed:    {Description: "The key has changed, or the stream is not keyed."},
	http.StatusRequestEntityTooLarge: {Description: "The body, or an event in it, is too large."},
	http.StatusUnsupportedMediaType:  {Description: "An unknown content type or encoding."},
	http.StatusMisdirectedRequest:    {Description: "This is not the region that the reader named."},
	http.StatusTooManyRequests:       {Description: "A limit on concurrent work is reached.", Headers: []string{"Retry-After"}},
	http.StatusInternalServerError:   {Description: "A fault of the node, which it has logged."},
	http.StatusServiceUnavailable:    {Description: "The node cannot do this now.", Headers: []string{"Retry-After"}},
	http.StatusGatewayTimeout:        {Description: "The time to wait has passed. The detail says whether anything was stored."},
}

func problemAnswer(status int) openapi.Answer {
	a := problemMeanings[status]
	a.Description = cmp.Or(a.Description, http.StatusText(status))
	a.Content = openapi.Content{"application/problem+json": details{}}
	return a
}
