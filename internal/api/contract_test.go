package api_test

import (
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// contract makes calls by the ids of their operations, and holds both sides to /openapi.json.
type contract struct {
	t          *testing.T
	base       string
	token      string
	operations map[string]operation
	compiler   *jsonschema.Compiler
	succeeded  map[string]bool
}

type operation struct {
	*openapi3.Operation
	method, path string
}

func newContract(t *testing.T, base string) *contract {
	t.Helper()
	text := send(t, "GET", base+"/openapi.json", "").body
	doc, err := openapi3.NewLoader().LoadFromData([]byte(text))
	if err == nil {
		err = doc.Validate(t.Context())
	}
	if err != nil || doc.OpenAPI != "3.1.0" {
		t.Fatalf("the document is not valid: %v\n%.300s", err, text)
	}
	c := &contract{t: t, base: base, token: "admin", operations: map[string]operation{}, compiler: jsonschema.NewCompiler(), succeeded: map[string]bool{}}
	for path, item := range doc.Paths.Map() {
		for method, o := range item.Operations() {
			c.operations[o.OperationID] = operation{o, method, path}
		}
	}
	tree, _ := jsonschema.UnmarshalJSON(strings.NewReader(text))
	closeObjects(tree)
	c.compiler.AssertFormat()
	if err := c.compiler.AddResource("urn:api", tree); err != nil {
		t.Fatal(err)
	}
	return c
}

// closeObjects forbids undocumented fields. The document itself allows them, so that clients outlive an upgrade.
func closeObjects(node any) {
	switch node := node.(type) {
	case map[string]any:
		if node["type"] == "object" && node["properties"] != nil && node["additionalProperties"] == nil {
			node["additionalProperties"] = false
		}
		for _, child := range node {
			closeObjects(child)
		}
	case []any:
		for _, child := range node {
			closeObjects(child)
		}
	}
}

var pointerEscaper = strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D")

func (o operation) pointer() string {
	return "#/paths/" + pointerEscaper.Replace(o.path) + "/" + strings.ToLower(o.method)
}

// fits checks a body against the content of the request or answer at a pointer.
func (c *contract) fits(pointer, contentType, body string) error {
	mediaType, _, _ := mime.ParseMediaType(contentType)
	content := "urn:api" + pointer + "/content/"
	_, err := c.compiler.Compile(content + pointerEscaper.Replace(mediaType))
	if err != nil {
		return err
	}
	if strings.HasPrefix(mediaType, "application/cloudevents") {
		mediaType = "application/json" // which has their schema
	}
	schema, err := c.compiler.Compile(content + pointerEscaper.Replace(mediaType) + "/schema")
	if err != nil {
		return err
	}
	text := []byte(body)
	if mediaType == "application/yaml" {
		text, err = yaml.YAMLToJSON(text)
	} else if !strings.HasSuffix(mediaType, "/json") && !strings.HasSuffix(mediaType, "+json") {
		text, err = json.Marshal(body)
	}
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(string(text)))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// Headers that belong to HTTP or to browsers, and not to the API.
var plainHeaders = strings.Fields(`Accept-Ranges Cache-Control Connection Content-Length Content-Security-Policy Content-Type Date
	Referrer-Policy Replicator-Demo Vary X-Accel-Buffering X-Content-Type-Options`)

func (c *contract) checkAnswer(o operation, a answer) error {
	response := o.Responses.Status(a.status)
	if response == nil {
		return fmt.Errorf("the status %d is not documented", a.status)
	}
	known := slices.Clone(plainHeaders)
	for name, h := range response.Value.Headers {
		known = append(known, http.CanonicalHeaderKey(name))
		if h.Value.Required && a.header.Get(name) == "" {
			return fmt.Errorf("the header %s is missing", name)
		}
	}
	for name := range a.header {
		if !slices.Contains(known, name) {
			return fmt.Errorf("the header %s is not documented", name)
		}
	}
	if a.body == "" && len(response.Value.Content) == 0 {
		return nil
	}
	pointer := response.Ref
	if pointer == "" {
		pointer = o.pointer() + "/responses/" + strconv.Itoa(a.status)
	}
	return c.fits(pointer, a.header.Get("Content-Type"), a.body)
}

// try makes a call such as "getKey orders o-1 ?settled=true", with the parts of its path in order.
func (c *contract) try(call, body string, headers ...string) answer {
	c.t.Helper()
	call, query, _ := strings.Cut(call, "?")
	words := strings.Fields(call)
	o, ok := c.operations[words[0]]
	if !ok {
		c.t.Fatalf("there is no operation %s", words[0])
	}
	path := o.path
	for _, word := range words[1:] {
		path = path[:strings.Index(path, "{")] + word + path[strings.Index(path, "}")+1:]
	}
	if body != "" && !slices.Contains(headers, "Content-Type") {
		headers = append(headers, "Content-Type", "application/json")
	}
	if c.token != "" {
		headers = append(headers, "Authorization", "Bearer "+c.token)
	}
	resp := open(c.t, o.method, c.base+path+"?"+query, strings.NewReader(body), headers...)
	defer resp.Body.Close()
	var reader io.Reader = resp.Body
	if resp.Header.Get("Content-Type") == "text/event-stream" {
		reader = io.LimitReader(reader, 4)
	}
	text, err := io.ReadAll(reader)
	a := answer{resp.StatusCode, resp.Header, string(text)}
	if err == nil {
		err = c.checkAnswer(o, a)
	}
	if err == nil && body != "" && a.status < 300 {
		err = c.fits(o.pointer()+"/requestBody", resp.Request.Header.Get("Content-Type"), body)
	}
	if err != nil || a.status == http.StatusInternalServerError {
		c.t.Errorf("%s?%s: %v\n%d %.600s", call, query, err, a.status, a.body)
	}
	c.succeeded[words[0]] = c.succeeded[words[0]] || a.status < 300
	return a
}

func (c *contract) want(status int, call, body string, headers ...string) answer {
	c.t.Helper()
	a := c.try(call, body, headers...)
	if a.status != status {
		c.t.Errorf("%s: got %d %.300s, want %d", call, a.status, a.body, status)
	}
	return a
}
