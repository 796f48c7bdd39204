package api

import (
	"net/http"
	"slices"
	"strings"

	"replicator/internal/base/problem"
)

const maxEntityTags = 64

// conditionOf reads what a publish asks of its key. A header that cannot be
// honoured is refused, since ignoring it would make the write a blind one.
func conditionOf(h http.Header) (ifMatch []string, ifAbsent bool, err error) {
	none, ifAbsent := h["If-None-Match"]
	if ifAbsent && !slices.Equal(none, []string{"*"}) {
		return nil, false, problem.New(problem.Invalid, "If-None-Match on a publish must be *, which asks that the key be absent; to ask for a version, use If-Match. Nothing was stored")
	}
	ifMatch, err = checkCondition("If-Match", h["If-Match"], ifAbsent)
	return ifMatch, ifAbsent, err
}

// checkCondition returns the tags of which a write's key must have one.
func checkCondition(name string, values []string, ifAbsent bool) ([]string, error) {
	if len(values) > 0 && ifAbsent {
		return nil, problem.New(problem.Invalid, "%s asks that the key exist, and the request also asks that it be absent; give only one. Nothing was stored", name)
	}
	return entityTags(name, values, false)
}

// entityTags reads lists of entity tags, after RFC 9110. It adds the quotes to
// a tag that has lost them to a shell. A weak tag stays weak, and so matches no
// write's key, unless the comparison is weak.
func entityTags(name string, values []string, weak bool) (tags []string, err error) {
	for _, value := range values {
		for rest := value; ; {
			rest = strings.TrimLeft(rest, " \t,")
			if rest == "" {
				break
			}
			var tag string
			tag, rest = splitEntityTag(rest)
			if tag == "" {
				return nil, problem.New(problem.Invalid, "%s: %.80q is not a list of entity tags; pass the key's ETag as it was received", name, value)
			}
			if len(tags) == maxEntityTags {
				return nil, problem.New(problem.Invalid, "%s has more than %d entity tags; pass the key's latest ETag", name, maxEntityTags)
			}
			if weak {
				tag = strings.TrimPrefix(tag, "W/")
			}
			tags = append(tags, tag)
		}
	}
	if len(values) > 0 && len(tags) == 0 && !weak {
		return nil, problem.New(problem.Invalid, "%s is empty; pass the key's ETag, or leave it out to write whatever the key holds. Nothing was stored", name)
	}
	return tags, nil
}

// splitEntityTag returns the tag that text starts with, or "" if it is malformed.
func splitEntityTag(text string) (tag, rest string) {
	if inner, quoted := strings.CutPrefix(strings.TrimPrefix(text, "W/"), `"`); quoted {
		_, rest, closed := strings.Cut(inner, `"`)
		if !closed {
			return "", ""
		}
		return text[:len(text)-len(rest)], rest
	}
	tag, rest, _ = strings.Cut(text, ",")
	tag = strings.TrimRight(tag, " \t")
	switch {
	case strings.ContainsAny(tag, "\" \t"):
		return "", ""
	case tag == "*":
		return tag, rest
	}
	return `"` + tag + `"`, rest
}

func matchesWeakly(tags []string, etag string) bool {
	return slices.Contains(tags, etag) || slices.Contains(tags, "*")
}
