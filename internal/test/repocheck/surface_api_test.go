package repocheck

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"

	"replicator/internal/api/apipb"
	"replicator/internal/base/alarm"
	"replicator/internal/links/linkpb"
	"replicator/internal/node/localmesh/meshtest"
)

// schema is as much of a JSON Schema, or of a parameter, as a caller depends on.
type schema struct {
	Ref                  string `json:"$ref"`
	Name, In             string
	Type                 any
	Enum                 []string
	Items                *schema
	Properties           map[string]schema
	AdditionalProperties json.RawMessage
}

func (s schema) String() string {
	var values schema
	switch {
	case s.Ref != "":
		return path.Base(s.Ref)
	case s.Items != nil:
		return "array of " + s.Items.String()
	case json.Unmarshal(s.AdditionalProperties, &values) == nil:
		return "map of " + values.String()
	case s.Type == nil:
		return "any"
	}
	return fmt.Sprint(s.Type)
}

// httpSurface reads the description that a node makes from its table of routes.
func httpSurface(t *testing.T) (lines []string) {
	var document struct {
		Paths      map[string]map[string]struct{ Parameters []schema }
		Components struct{ Schemas, Parameters map[string]schema }
	}
	resp, err := http.Get(meshtest.Start(t, "a").URL("a") + "/openapi.json")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if err := json.NewDecoder(resp.Body).Decode(&document); err != nil {
		t.Fatal(err)
	}
	for route, methods := range document.Paths {
		for method, operation := range methods {
			call := "route " + route + " " + strings.ToUpper(method)
			lines = append(lines, call)
			for _, p := range operation.Parameters {
				if p.Ref != "" {
					p = document.Components.Parameters[path.Base(p.Ref)]
				}
				if p.In != "path" {
					lines = append(lines, call+" "+p.In+" "+p.Name)
				}
			}
		}
	}
	for name, s := range document.Components.Schemas {
		for field, f := range s.Properties {
			lines = append(lines, fmt.Sprintf("field %s.%s %v", name, field, f))
			for _, value := range f.Enum {
				lines = append(lines, fmt.Sprintf("field %s.%s = %s", name, field, value))
			}
		}
	}
	return lines
}

// grpcSurface takes in the links, over which an older release talks to a newer.
func grpcSurface(*testing.T) (lines []string) {
	for _, file := range []protoreflect.FileDescriptor{apipb.File_replicator_v1_api_proto, linkpb.File_replicator_link_v1_link_proto, linkpb.File_replicator_link_v1_join_proto} {
		for _, service := range items(file.Services()) {
			for _, m := range items(service.Methods()) {
				lines = append(lines, fmt.Sprintf("rpc %s %s %s streams=%t,%t", m.FullName(), m.Input().Name(), m.Output().Name(), m.IsStreamingClient(), m.IsStreamingServer()))
			}
		}
		lines = append(lines, declared(file.Messages(), file.Enums())...)
	}
	return lines
}

func declared(messages protoreflect.MessageDescriptors, enums protoreflect.EnumDescriptors) (lines []string) {
	for _, m := range items(messages) {
		for _, f := range items(m.Fields()) {
			kind := f.Kind().String()
			if f.Message() != nil {
				kind = string(f.Message().Name())
			}
			lines = append(lines, fmt.Sprintf("field %s %v %s = %d", f.FullName(), f.Cardinality(), kind, f.Number()))
		}
		lines = append(lines, declared(m.Messages(), m.Enums())...)
	}
	for _, enum := range items(enums) {
		for _, value := range items(enum.Values()) {
			lines = append(lines, fmt.Sprintf("value %s = %d", value.FullName(), value.Number()))
		}
	}
	return lines
}

func items[T any](list interface {
	Len() int
	Get(int) T
}) (all []T) {
	for i := range list.Len() {
		all = append(all, list.Get(i))
	}
	return all
}

// metricSurface reads the manual, which a test of package metrics holds to real scrapes, both ways.
func metricSurface(*testing.T) (lines []string) {
	manual := string(must(os.ReadFile(root + "/docs/monitoring.md")))
	for _, row := range regexp.MustCompile("(?m)^\\| `(replicator_\\w+)` \\|(.*?)\\|").FindAllStringSubmatch(manual, -1) {
		lines = append(lines, row[1]+"{"+strings.NewReplacer("`", "", " ", "").Replace(row[2])+"}")
	}
	return lines
}

func alarmSurface(*testing.T) (lines []string) {
	for _, code := range alarm.Codes {
		lines = append(lines, string(code))
	}
	return lines
}
