package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"replicator/internal/base/yamlfile"
	"replicator/internal/rules/expr"
)

// maxParts limits the objects and booleans in a schema: the compiler's cost is quadratic in them.
const maxParts = 5000

// pairsPerUnit turns that cost into units of effort.
const pairsPerUnit = 128

// The keywords, by what they hold.
var (
	holdSchemas      = strings.Fields("additionalItems additionalProperties allOf anyOf contains else if items not oneOf prefixItems propertyNames then unevaluatedItems unevaluatedProperties")
	holdNamedSchemas = strings.Fields("$defs definitions dependencies dependentSchemas patternProperties properties")
	holdSets         = strings.Fields("enum required type")
	holdCounts       = strings.Fields("maxContains maxItems maxLength maxProperties minContains minItems minLength minProperties")
	holdOthers       = strings.Fields("$ref const dependentRequired exclusiveMaximum exclusiveMinimum format maximum minimum multipleOf pattern uniqueItems")
	keywords         = slices.Concat(holdSchemas, holdNamedSchemas, holdSets, holdCounts, holdOthers)
)

// visit calls f with each schema in doc that is an object, parents first.
func visit(doc any, path []string, f func(object map[string]any, path []string) error) error {
	object, ok := doc.(map[string]any)
	if !ok {
		return nil
	}
	if err := f(object, path); err != nil {
		return err
	}
	var err error
	descend := func(child any, keys ...string) {
		if err == nil {
			err = visit(child, slices.Concat(path, keys), f)
		}
	}
	for _, keyword := range holdSchemas {
		if child, ok := object[keyword]; ok {
			descend(child, keyword)
		}
		list, _ := object[keyword].([]any)
		for i, child := range list {
			descend(child, keyword, strconv.Itoa(i))
		}
	}
	for _, keyword := range holdNamedSchemas {
		named, _ := object[keyword].(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(named)) {
			descend(named[name], keyword, name)
		}
	}
	return err
}

// vetDocument refuses what would be too costly to compile, or would silently not do what it says.
func vetDocument(doc any, budget *expr.Budget) error {
	if f := vetNumbers(doc); f != nil {
		return f
	}
	count := parts(doc)
	if count > maxParts {
		return fmt.Errorf("the schema has over %d objects and booleans; shorten it", maxParts)
	}
	if err := budget.Spend(count + count*count/pairsPerUnit); err != nil {
		return err
	}
	return visit(doc, nil, func(object map[string]any, path []string) error {
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if text := vetKeyword(key, object[key]); text != "" {
				return &fault{append(path, key), text}
			}
		}
		return nil
	})
}

func vetKeyword(key string, value any) string {
	list, _ := value.([]any)
	switch {
	case key == "type" && (value == nil || slices.Contains(list, nil)):
		return `the type null needs quotes; write "null"`
	case key == "type":
		for _, item := range append([]any{value}, list...) {
			if name, ok := item.(string); ok && !slices.Contains(allTypes, name) {
				return fmt.Sprintf("unknown type %.80q%s (known: %s)", name, yamlfile.Suggest("the nearest", name, allTypes), strings.Join(allTypes, ", "))
			}
		}
	case slices.Contains(holdCounts, key):
		if n, ok := value.(json.Number); ok && rational(n).IsInt() && !rational(n).Num().IsInt64() {
			return "this count does not fit in 64 bits; leave it out for no limit"
		}
	case len(key) < 40 && !slices.Contains(keywords, key) && !strings.HasPrefix(key, "x-"):
		// The standard ignores an unknown keyword, so a typo would switch a check off.
		near := yamlfile.Nearest(key, keywords)
		if near != "" && yamlfile.Distance(strings.ToLower(key), strings.ToLower(near)) <= min(len(key)/4, 2) {
			return fmt.Sprintf("unknown keyword %q; the nearest known keyword is %q (start a keyword of your own with x-)", key, near)
		}
	}
	return ""
}

func parts(value any) (count int) {
	switch value := value.(type) {
	case bool:
		return 1
	case []any:
		for _, item := range value {
			count += parts(item)
		}
	case map[string]any:
		count++
		for _, item := range value {
			count += parts(item)
		}
	}
	return count
}

// normalize gives each number one spelling and each set one order, in place.
func normalize(doc any) any {
	doc = respell(doc)
	_ = visit(doc, nil, func(object map[string]any, _ []string) error {
		for _, keyword := range holdSets {
			set, _ := object[keyword].([]any)
			slices.SortFunc(set, func(a, b any) int { return bytes.Compare(encode(a), encode(b)) })
			if keyword == "type" && len(set) == 1 {
				object[keyword] = set[0]
			}
		}
		return nil
	})
	return doc
}

func respell(value any) any {
	switch value := value.(type) {
	case json.Number:
		respelled := json.Number(decimal(rational(value)))
		if _, ok := digits(respelled); ok {
			return respelled
		}
	case []any:
		for i, item := range value {
			value[i] = respell(item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = respell(item)
		}
	}
	return value
}

// rational takes a number that vetNumbers has passed.
func rational(n json.Number) *big.Rat {
	r, _ := new(big.Rat).SetString(string(n))
	return r
}
