// Package openapi writes an OpenAPI 3.1 document from a table of routes and the Go types
// of their bodies. A route or a parameter that has no description is an error.
package openapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Object is a part of the document, such as a schema, as it is written.
type Object = map[string]any

// Route is what the server knows of a call.
type Route struct {
	Method, Path string
	Query        []string
	// Role is the least that a token needs, and empty if the call takes none.
	Role string
	// Access says, in a sentence, who may call.
	Access string
	Operation
}

// Operation is what a route does not say of itself.
type Operation struct {
	ID, Tag, Summary, Description string
	// Own describes parameters whose meaning here is not the usual one, and Headers names those of the request.
	Own     map[string]Parameter
	Headers []string
	Body    Content
	Answers map[int]Answer
	// Errors lists the statuses of its problems.
	Errors []int
}

// Parameter is a value in a path, a query or a header.
type Parameter struct {
	Description string
	Schema      Object
	Required    bool
}

// Content has, for each media type, a schema, a value of the Go type that is sent, or nil for no schema.
type Content map[string]any

// Answer is what comes with one status.
type Answer struct {
	Description string
	Content     Content
	Headers     []string
}

// API is all that a document is made from.
type API struct {
	Info   Object
	Routes []Route
	// Parameters and Headers have the usual meaning of each name, in requests and in answers.
	Parameters, Headers map[string]Parameter
	// Problems has the answer for each status of an error.
	Problems map[int]Answer
	Types    Types
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// Document returns the JSON. The same API always gives the same bytes.
func (a API) Document() ([]byte, error) {
	w := &writer{API: a, schemas: newSchemas(a.Types)}
	paths, problems := map[string]Object{}, Object{}
	for _, r := range a.Routes {
		if paths[r.Path] == nil {
			paths[r.Path] = Object{}
		}
		paths[r.Path][strings.ToLower(r.Method)] = w.operation(r)
	}
	for status, answer := range a.Problems {
		problems[problemName(status)] = w.answer(answer)
	}
	if err := cmp.Or(w.err, w.schemas.finish()); err != nil {
		return nil, err
	}
	return json.Marshal(Object{
		"openapi": "3.1.0", "info": a.Info, "servers": []Object{{"url": "/"}}, "paths": paths,
		"components": Object{
			"schemas": w.schemas.named, "responses": problems,
			"securitySchemes": Object{"token": Object{"type": "http", "scheme": "bearer", "description": "A node without `tokens` in its file asks for none."}},
		},
	})
}

func problemName(status int) string { return strings.ReplaceAll(http.StatusText(status), " ", "") }

// writer keeps the first error.
type writer struct {
	API
	schemas *schemas
	err     error
}

func (w *writer) operation(r Route) Object {
	if r.ID == "" {
		w.err = cmp.Or(w.err, fmt.Errorf("the route %s %s is not described", r.Method, r.Path))
	}
	var inPath []string
	for _, match := range pathParameter.FindAllStringSubmatch(r.Path, -1) {
		inPath = append(inPath, match[1])
	}
	for name := range r.Own {
		if !slices.Contains(slices.Concat(inPath, r.Query, r.Headers), name) {
			w.err = cmp.Or(w.err, fmt.Errorf("%s describes the parameter %s, which it does not take", r.ID, name))
		}
	}
	answers := Object{}
	for _, status := range r.Errors {
		answers[strconv.Itoa(status)] = Object{"$ref": "#/components/responses/" + problemName(status)}
	}
	for status, answer := range r.Answers {
		answers[strconv.Itoa(status)] = w.answer(answer)
	}
	o := Object{
		"operationId": r.ID, "tags": []string{r.Tag}, "summary": r.Summary, "description": strings.TrimSpace(r.Description + "\n\n" + r.Access),
		"responses": answers, "security": []Object{},
	}
	if all := slices.Concat(w.parameters(r, "path", inPath), w.parameters(r, "query", r.Query), w.parameters(r, "header", r.Headers)); all != nil {
		o["parameters"] = all
	}
	if r.Role != "" {
		o["security"] = []Object{{"token": []string{r.Role}}}
	}
	if r.Body != nil {
		o["requestBody"] = Object{"required": true, "content": w.content(r.Body)}
	}
	return o
}

func (w *writer) parameters(r Route, in string, names []string) (all []Object) {
	for _, name := range names {
		p, own := r.Own[name]
		if !own {
			p = w.Parameters[name]
		}
		p.Required = p.Required || in == "path"
		o := w.parameter(name, p)
		maps.Copy(o, Object{"name": name, "in": in})
		all = append(all, o)
	}
	return all
}

func (w *writer) parameter(name string, p Parameter) Object {
	if p.Schema == nil {
		w.err = cmp.Or(w.err, fmt.Errorf("the parameter or header %s is not described", name))
	}
	return Object{"description": p.Description, "schema": p.Schema, "required": p.Required}
}

func (w *writer) answer(a Answer) Object {
	o, headers := Object{"description": a.Description}, Object{}
	for _, name := range a.Headers {
		headers[name] = w.parameter(name, w.Headers[name])
		o["headers"] = headers
	}
	if a.Content != nil {
		o["content"] = w.content(a.Content)
	}
	return o
}

func (w *writer) content(c Content) Object {
	o := Object{}
	for mediaType, value := range c {
		o[mediaType] = Object{}
		if value != nil {
			o[mediaType] = Object{"schema": w.schemas.ofValue(value)}
		}
	}
	return o
}
