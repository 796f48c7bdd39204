package schema

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"replicator/internal/base/yamlfile"
)

func read(text string) (*Schema, error) {
	n, err := yamlfile.Parse("s", []byte(text))
	if err != nil {
		return nil, err
	}
	return Compile(n, nil)
}

func must(t *testing.T, text string) *Schema {
	t.Helper()
	s, err := read(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

const tree = `{properties: {n: {type: integer}, kids: {items: {$ref: "#"}}}}`

func TestACheckNamesTheFieldThatDoesNotFit(t *testing.T) {
	deep := func(n int) string { return strings.Repeat("[", n) + "1" + strings.Repeat("]", n) }
	for _, c := range [][3]string{
		{"type: object", "", "data: must be object, but is null"},
		{`type: [object, "null"]`, "", ""},
		{"required: [total]", "{}", "data.total: is required"},
		{tree, `{"kids": [{}, {"n": 1.5}]}`, "data.kids[1].n: must be integer"},
		{tree, strings.Repeat(`{"kids":[`, 63) + strings.Repeat("]}", 63), ""},
		{"additionalProperties: false", `{"z": 1, "a.b\n": 1}`, `data["a.b\n"]: is not a field`},
		{"additionalProperties: {type: string}", `{"0": 1}`, `data["0"]: must be string`},
		{"maximum: 9007199254740992", "9007199254740993", "at most 9007199254740992, but is 9007199254740993"},
		{"multipleOf: 0.01", "19.99", ""},
		{"multipleOf: 0.01", "19.990000000000000001", "a multiple of 0.01"},
		{"enum: [1, '2', 007, no]", "1.0", ""},
		{"enum: [1, '2', 007, no]", "2", `one of ["007","2","no",1], but is 2`},
		{`pattern: '^\u00e9\\u0041$'`, `"é\\u0041"`, ""},
		{"anyOf: [{type: string}, {properties: {a: {minimum: 1}}}]", `{"a": 0}`, "data.a: must be at least 1, but is 0, and no other"},
		{`{$schema: "http://json-schema.org/draft-07/schema#", format: date, example: x, nullable: true}`, `"2024-02-30"`, "not a valid date"},
		{"items: {minimum: 0}", "[1, 1e999999999]", "data[1]: the number 1e999999999 has"},
		{"uniqueItems: true", "[" + strings.Repeat("9", 100_000) + "]", "data[0]: the number"},
		{"minimum: 0", "1.7976931348623157e308", ""},
		{"items: {type: integer, minimum: 0}", "[" + strings.Repeat("1,", 100_000) + "1]", ""},
		{`allOf: [{items: {$ref: "#"}}, {items: {$ref: "#"}}]`, deep(4), ""},
		{`allOf: [{items: {$ref: "#"}}, {items: {$ref: "#"}}]`, deep(100), "would take over"},
		{"pattern: '(a?){1000}b'", `"` + strings.Repeat("a", 1<<20) + `"`, "would take over"},
		{"true", "{", "not JSON"},
	} {
		err := must(t, c[0]).Check([]byte(c[1]))
		if (err == nil) != (c[2] == "") || err != nil && (!strings.Contains(err.Error(), c[2]) || len(err.Error()) > 500) {
			t.Errorf("%s on %.60s: %.600v; want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestASchemaThatCannotWorkIsRefusedWithItsCause(t *testing.T) {
	file := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	doubling := "$ref: '#/$defs/d40'\n$defs:\n  d0: {type: string}\n"
	for i := 1; i <= 40; i++ {
		doubling += fmt.Sprintf("  d%d: {allOf: [{$ref: '#/$defs/d%d'}, {$ref: '#/$defs/d%[2]d'}]}\n", i, i-1)
	}
	for _, c := range [][2]string{
		{"items:\n  $ref: file://" + file, "s line 2: items.$ref: the schema refers to"},
		{"\n$ref: other.json#/a", `s line 2: $ref: the schema refers to "other.json", but nothing is loaded`},
		{"$schema: file://" + file, "nothing is loaded"},
		{"\n$ref: '#/$defs/a'", `s line 2: $ref: the schema has nothing at "#/$defs/a"`},
		{"$ref: '#'", "in a loop"},
		{"properties:\n  a: {not: {$ref: '#/properties/a'}}", "s line 2: properties.a: the $refs from here go round in a loop"},
		{doubling, "applies over 2000 schemas"},
		{"{$dynamicAnchor: a, items: {$dynamicRef: '#a'}}", "not supported"},
		{"maximum: 1e999999999", "an exponent beyond"},
		{"maxLength: 18446744073709551617", "64 bits"},
		{"items:\n  requird: [a]", `s line 2: items.requird: unknown keyword "requird"; the nearest known keyword is "required"`},
		{"tpye: string", `keyword is "type"`},
		{"type: [string, null]", "needs quotes"},
		{"properties:\n  a: string", "s line 2: properties.a: not valid JSON Schema"},
		{"pattern: '(?=a)'", "RE2"},
		{"pattern: '" + strings.Repeat("a{1000}", 200) + "'", "shorten them"},
		{"allOf: [" + strings.Repeat("true,", maxParts) + "true]", "shorten it"},
	} {
		if _, err := read(c[0]); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.60q: %v; want %q", c[0], err, c[1])
		}
	}
}

func TestNarrowingsSayWhatMayNowBeRefused(t *testing.T) {
	for _, c := range [][]string{
		{"required: [a, b]", "required: [a]"},
		{"required: [a]", "allOf: [{required: [a, b]}]", "data.b is now required"},
		{"type: integer", "type: [number, string]"},
		{"type: number", "type: integer", "data must now be integer, and could be number"},
		{"enum: [a, 1]", "enum: [1.0, a, b]"},
		{"items: {enum: [a, b]}", "items: {const: a}", `data[*] can no longer be "b"`},
		{"{exclusiveMinimum: 0, maxLength: 3}", "{minimum: 0, maxLength: 4}"},
		{"{minimum: 0, maxItems: 3}", "{minimum: 0.5, maxItems: 2}", "data now has maxItems 2", "data now has minimum 0.5"},
		{"type: string", "{type: string, minimum: 1}"},
		{"{}", "additionalProperties: false", "data no longer takes fields that the schema does not list"},
		{"{properties: {a: {}}, additionalProperties: false}", "{properties: {b: {type: string}}, additionalProperties: false}", "data.a is no longer allowed"},
		{"properties: {a: {type: string}}", "{properties: {a: {$ref: '#/$defs/a'}}, $defs: {a: {type: string}}}"},
		{tree, strings.Replace(tree, "integer", "number", 1)},
		{tree, strings.Replace(tree, "integer", "string", 1), "data.kids[*].n must now be string, and could be integer", "data.n must now be string, and could be integer"},
		{"type: string", "anyOf: [{type: string}, {type: array}]"},
		{"anyOf: [{type: string}, {type: array}]", "anyOf: [{type: string}]", "data may no longer meet `anyOf`"},
		{"{title: a, oneOf: [{required: [a]}], not: {const: 1}}", "{title: b, oneOf: [{required: [a]}], not: {const: 1}}"},
	} {
		got := Narrowings(must(t, c[0]), must(t, c[1]))
		if !slices.Equal(got, c[2:]) {
			t.Errorf("%s to %s: %q; want %q", c[0], c[1], got, c[2:])
		}
	}
}

// TestNoNarrowingIsMissed takes the validator as the judge, for every pair of schemas.
func TestNoNarrowingIsMissed(t *testing.T) {
	parts := []string{
		"true", "false", "{type: string}", "{type: integer}", "{type: [number, object]}", "{enum: [1, a]}", "{const: 1}", "{minimum: 1}", "{exclusiveMinimum: 1}",
		"{maxLength: 1}", "{pattern: b}", "{multipleOf: 2}", "{required: [a]}", "{uniqueItems: true}", "{dependentRequired: {a: [b]}}",
	}
	texts := slices.Clone(parts)
	for _, shape := range []string{
		"properties: {a: %s}", "additionalProperties: %s", "{properties: {a: true}, additionalProperties: %s}", "patternProperties: {a: %s}", "{patternProperties: {a: true}, additionalProperties: %s}",
		"items: %s", "prefixItems: [%s]", "contains: %s", "not: %s", "anyOf: [{type: array}, %s]", "oneOf: [{type: number}, %s]", "{if: {type: number}, then: %s}",
		"unevaluatedProperties: %s", "{patternProperties: {a: true}, unevaluatedProperties: %s}", "{anyOf: [{properties: {a: true}}], unevaluatedProperties: %s}", "unevaluatedItems: %s", "{contains: true, unevaluatedItems: %s}", "propertyNames: %s",
	} {
		for _, part := range parts[:7] {
			texts = append(texts, fmt.Sprintf(shape, part))
		}
	}
	var values []string
	for _, v := range []string{"null", "0", "1", "1.5", `"a"`, `"bb"`, "{}", "[]"} {
		values = append(values, v, `{"a":`+v+`}`, `{"b":`+v+`}`, "["+v+"]", "[1,"+v+"]")
	}
	schemas, takes := make([]*Schema, len(texts)), make([][]bool, len(texts))
	for i, text := range texts {
		schemas[i] = must(t, text)
		for _, v := range values {
			takes[i] = append(takes[i], schemas[i].Check([]byte(v)) == nil)
		}
	}
	for i, old := range schemas {
		for j, next := range schemas {
			if len(Narrowings(old, next)) > 0 {
				continue
			}
			for k, v := range values {
				if takes[i][k] && !takes[j][k] {
					t.Errorf("%s to %s refuses %s without a warning", texts[i], texts[j], v)
					break
				}
			}
		}
	}
}
