package schema

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// fault is what is wrong at one place in a schema or in data.
type fault struct {
	path []string
	text string
}

func (f *fault) Error() string { return f.text }

// explain picks one fault from the validator's tree, the same one every time.
func explain(e *jsonschema.ValidationError) *fault {
	alternatives := false
	switch k := e.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		alternatives = true
	case *kind.Contains, *kind.MinContains:
		return &fault{e.InstanceLocation, "has too few items that fit the schema's `contains`"}
	case *kind.PropertyNames:
		// The validator reuses the memory of this error's location, so it cannot be trusted.
		return &fault{nil, fmt.Sprintf("the field name %.80q is not allowed by the schema's `propertyNames`", k.Property)}
	case *kind.Required:
		return &fault{append(e.InstanceLocation, k.Missing[0]), "is required, but missing"}
	case *kind.AdditionalProperties:
		return &fault{append(e.InstanceLocation, slices.Min(k.Properties)), "is not a field that the schema allows"}
	}
	if len(e.Causes) == 0 {
		return &fault{e.InstanceLocation, describe(e.ErrorKind)}
	}
	var best *fault
	for _, cause := range e.Causes {
		f := explain(cause)
		switch {
		case best == nil:
			best = f
		case alternatives:
			// The alternative that got furthest is most likely the one that was meant.
			if len(f.path) > len(best.path) {
				best = f
			}
		case cmp.Or(slices.CompareFunc(f.path, best.path, compareKeys), strings.Compare(f.text, best.text)) < 0:
			best = f
		}
	}
	if note := ", and no other alternative fits"; alternatives && len(e.Causes) > 1 && !strings.HasSuffix(best.text, note) {
		best.text += note
	}
	return best
}

// compareKeys puts item 2 before item 10.
func compareKeys(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) }

// describe writes its own text for the faults where the library's rounds numbers, or can be of any length.
func describe(k jsonschema.ErrorKind) string {
	switch k := k.(type) {
	case *kind.Type:
		return fmt.Sprintf("must be %s, but is %s", strings.Join(k.Want, " or "), k.Got)
	case *kind.Enum:
		return fmt.Sprintf("must be one of %s, but is %s", show(k.Want), show(k.Got))
	case *kind.Const:
		return fmt.Sprintf("must be %s, but is %s", show(k.Want), show(k.Got))
	case *kind.Minimum:
		return fmt.Sprintf("must be at least %s, but is %s", decimal(k.Want), decimal(k.Got))
	case *kind.Maximum:
		return fmt.Sprintf("must be at most %s, but is %s", decimal(k.Want), decimal(k.Got))
	case *kind.ExclusiveMinimum:
		return fmt.Sprintf("must be above %s, but is %s", decimal(k.Want), decimal(k.Got))
	case *kind.ExclusiveMaximum:
		return fmt.Sprintf("must be below %s, but is %s", decimal(k.Want), decimal(k.Got))
	case *kind.MultipleOf:
		return fmt.Sprintf("must be a multiple of %s, but is %s", decimal(k.Want), decimal(k.Got))
	case *kind.Pattern:
		return fmt.Sprintf("must match %s, but is %s", show(k.Want), show(k.Got))
	case *kind.Format:
		return fmt.Sprintf("%s is not a valid %s: %s", show(k.Got), k.Want, clip(k.Err.Error()))
	case *kind.FalseSchema:
		return "is not allowed by the schema"
	}
	return clip(k.LocalizedString(message.NewPrinter(language.English)))
}

// explainCompile places a compiler's error in the user's document.
func explainCompile(doc any, err error) error {
	if meta, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](meta.Err); ok {
			f := explain(invalid)
			return &fault{append(pointer(meta.URL), f.path...), "not valid JSON Schema: " + f.text}
		}
	}
	target, text := "", "not valid JSON Schema: "+clip(strings.ReplaceAll(err.Error(), base, ""))
	if load, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		target = load.URL
		text = fmt.Sprintf("the schema refers to %.200q, but nothing is loaded from a file or a URL; copy that part under $defs, and for $schema name a standard draft", strings.TrimPrefix(target, "schema:///"))
	} else if missing, ok := errors.AsType[*jsonschema.JSONPointerNotFoundError](err); ok {
		target = missing.URL
		text = fmt.Sprintf("the schema has nothing at %.200q; correct the $ref", strings.TrimPrefix(target, base))
	}
	return cmp.Or(visit(doc, nil, func(object map[string]any, path []string) error {
		for _, keyword := range []string{"$ref", "$schema"} {
			ref, _ := object[keyword].(string)
			if !strings.Contains(target, "#") {
				ref, _, _ = strings.Cut(ref, "#")
			}
			ref = strings.TrimLeft(ref, "./")
			if ref != "" && strings.HasSuffix(target, ref) {
				return &fault{append(path, keyword), text}
			}
		}
		return nil
	}), errors.New(text))
}

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,79}$`)

// field extends a path by a name, as in data.total or data["a.b"].
func field(path, name string) string {
	if plainName.MatchString(name) {
		return path + "." + name
	}
	return fmt.Sprintf("%s[%.80q]", path, name)
}

func fieldPath(value any, keys []string) string {
	path := "data"
	for _, key := range keys {
		items, _ := value.([]any)
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(items) {
			path, value = path+"["+key+"]", items[i]
			continue
		}
		fields, _ := value.(map[string]any)
		path, value = field(path, key), fields[key]
	}
	return path
}

func show(value any) string { return clip(string(encode(value))) }

// clip makes text short and safe for a terminal or a log.
func clip(text string) string {
	short := fmt.Sprintf("%.200s", text)
	if len(short) < len(text) {
		short += "…"
	}
	return strings.Map(func(r rune) rune {
		if strconv.IsPrint(r) {
			return r
		}
		return '\ufffd'
	}, short)
}
