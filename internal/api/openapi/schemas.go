package openapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Types says what reflection cannot.
type Types struct {
	// Named holds the schemas that no Go type gives.
	Named map[string]Object
	// Names renames Go types.
	Names map[string]string
	// Fields replaces the schema of "TYPE.field", and Whole adds keywords to that of a type.
	Fields, Whole map[string]Object
}

// Ref refers to a named schema.
func Ref(name string) Object { return Object{"$ref": "#/components/schemas/" + name} }

// ListOf is the schema of an array.
func ListOf(item Object) Object { return Object{"type": "array", "items": item} }

// OneOf is the schema of a choice of words.
func OneOf(words ...string) Object { return Object{"type": "string", "enum": words} }

// schemas describes Go types as encoding/json writes them, except that it promises
// that no list or map is null.
type schemas struct {
	Types
	named  map[string]Object
	types  map[string]reflect.Type
	unused map[string]Object
	err    error
}

func newSchemas(t Types) *schemas {
	s := &schemas{Types: t, named: map[string]Object{}, types: map[string]reflect.Type{}, unused: map[string]Object{}}
	maps.Copy(s.named, t.Named)
	maps.Copy(s.unused, t.Fields)
	maps.Copy(s.unused, t.Whole)
	return s
}

func (s *schemas) finish() error {
	if len(s.unused) > 0 {
		return cmp.Or(s.err, fmt.Errorf("no body has %v", slices.Sorted(maps.Keys(s.unused))))
	}
	return s.err
}

func (s *schemas) ofValue(value any) Object {
	if schema, ok := value.(Object); ok {
		return schema
	}
	return s.of(reflect.TypeOf(value))
}

func (s *schemas) of(t reflect.Type) Object {
	switch {
	case t.Kind() == reflect.Pointer:
		return s.of(t.Elem())
	case t == reflect.TypeFor[time.Time]():
		return Object{"type": "string", "format": "date-time"}
	case t == reflect.TypeFor[json.RawMessage]():
		return Object{"description": "Any JSON. Its numbers may have more digits than a float holds."}
	case t.Implements(reflect.TypeFor[json.Marshaler]()):
		// Only a schema of the same name can say what it writes.
		if s.Named[t.Name()] != nil {
			return Ref(t.Name())
		}
	case t.Kind() == reflect.Struct:
		return s.ofStruct(t)
	case t.Kind() == reflect.Slice:
		return ListOf(s.of(t.Elem()))
	case t.Kind() == reflect.Map:
		return Object{"type": "object", "additionalProperties": s.of(t.Elem())}
	case t.Kind() == reflect.String:
		return Object{"type": "string"}
	case t.Kind() == reflect.Bool:
		return Object{"type": "boolean"}
	case reflect.Zero(t).CanFloat():
		return Object{"type": "number", "format": "double"}
	case reflect.Zero(t).CanInt():
		return Object{"type": "integer", "format": "int64"}
	case reflect.Zero(t).CanUint():
		return Object{"type": "integer", "format": "int64", "minimum": 0}
	}
	s.err = cmp.Or(s.err, fmt.Errorf("the type %v has no schema", t))
	return nil
}

func (s *schemas) ofStruct(t reflect.Type) Object {
	name := cmp.Or(s.Names[t.Name()], t.Name())
	if s.named[name] != nil {
		if s.types[name] != t {
			s.err = cmp.Or(s.err, fmt.Errorf("%v is not the only type named %q", t, name))
		}
		return Ref(name)
	}
	properties := Object{}
	schema := Object{"type": "object", "properties": properties}
	s.named[name], s.types[name] = schema, t
	if required := s.addFields(properties, name, t); required != nil {
		schema["required"] = required
	}
	maps.Copy(schema, s.Whole[name])
	delete(s.unused, name)
	return Ref(name)
}

func (s *schemas) addFields(properties Object, owner string, t reflect.Type) (required []string) {
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.Anonymous && name == "" {
			required = append(required, s.addFields(properties, owner, f.Type)...)
			continue
		}
		if !f.IsExported() || name == "-" {
			continue
		}
		name = cmp.Or(name, f.Name)
		schema := s.Fields[owner+"."+name]
		delete(s.unused, owner+"."+name)
		if schema == nil {
			schema = s.of(f.Type)
		}
		if !strings.Contains(options, "omit") {
			required = append(required, name)
			if f.Type.Kind() == reflect.Pointer {
				schema = Object{"anyOf": []Object{schema, {"type": "null"}}}
			}
		}
		properties[name] = schema
	}
	return required
}
