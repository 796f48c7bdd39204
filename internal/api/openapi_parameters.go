package api

import (
	"replicator/internal/api/openapi"
	"replicator/internal/base/units"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/feed"
)

type (
	object = openapi.Object
	// described has parameters or headers by name.
	described = map[string]openapi.Parameter
)

var (
	anyText  = object{"type": "string"}
	aName    = object{"type": "string", "pattern": event.NamePattern}
	someText = object{"type": "string", "minLength": 1}
	aTime    = object{"type": "string", "format": "date-time"}
	aFlag    = object{"type": "boolean", "default": false}

	sagaStates = openapi.OneOf("running", "completed", "compensating", "compensated", "stuck")
)

func optional(schema object, description string) openapi.Parameter {
	return openapi.Parameter{Description: description, Schema: schema}
}

func required(schema object, description string) openapi.Parameter {
	return openapi.Parameter{Description: description, Schema: schema, Required: true}
}

// choiceOf has its first word as the default, like query.choice.
func choiceOf(words ...string) object {
	schema := openapi.OneOf(words...)
	schema["default"] = words[0]
	return schema
}

func duration(description string) openapi.Parameter {
	return optional(object{"type": "string", "examples": []string{"500ms", "5s"}}, description+" A duration such as 500ms or 5s, of at most "+units.FormatDuration(maxWait)+".")
}

func limitOf(description string) openapi.Parameter {
	return optional(object{"type": "integer", "minimum": 1, "maximum": feed.MaxLimit}, description)
}

// parameters has the usual meaning of each name. An operation may give its own.
var parameters = described{
	"stream":   optional(aName, "The name of a stream."),
	"name":     optional(aName, "The name of the rule."),
	"after":    optional(anyText, "The cursor of a publish. The call first waits until this region holds those events, or has settled them if it reads settled order."),
	"timeout":  duration("How long to wait for `after`, or for other regions. The default is 10s."),
	"limit":    limitOf("The most items in a page. A page may end early."),
	"page":     optional(anyText, "The `next` of the page before. That is empty on the last page."),
	"prefix":   optional(anyText, "Only those that begin with this."),
	"ack":      optional(choiceOf("local", "remote", "all"), "Where the events must be on disk before the answer: here, in one more region, or in every member."),
	"cursor":   optional(anyText, "Go on after an earlier page, from any region. The default is the oldest retained event."),
	"consumer": optional(aName, "Without `cursor`, start at this consumer's."),
	"order":    optional(choiceOf("live", "settled"), "Causal order, as events reach this region, or the one order that all regions agree on."),
	"types":    optional(object{"type": "array", "items": someText, "maxItems": maxTypes}, "Only events of these types. They may also be separated by commas."),
	"shard":    optional(object{"type": "string", "pattern": "^[0-9]+/[0-9]+$"}, "I/N: part I, counted from 0, of N parts divided by subject."),
	"scope":    optional(choiceOf("all", "home"), "With home, only the events whose home is this region."),
	"home":     optional(aName, "With scope=home, only what this region has inherited from that one."),
	"region":   optional(aName, "The region that the reader means. Any other answers 421."),
	"wait":     duration("How long to wait for an event when there is none."),
	"search":   optional(anyText, "Only events that contain this text, in any letter case."),
	"source":   optional(anyText, "The event's source, where its id alone is not enough."),
	"stamp":    optional(aTime, "The event's stamp, if it is known, which shortens the search."),
	"settled":  optional(aFlag, "Wait until no unsettled write to the key is held."),
	"key":      optional(openapi.ListOf(anyText), "The parts of a window's key, in order. A single value that is a JSON array of strings is read as all the parts."),
	"from":     optional(aTime, "Only windows that start at this time or later."),
	"to":       optional(aTime, "Only windows that start before this time."),
	"start":    required(aTime, "The start of the window."),
	"state":    optional(sagaStates, "Only instances in this state."),
	"kind":     optional(openapi.OneOf(wire.QueueKinds...), "Only queues of this kind."),
	"dry_run":  optional(aFlag, "Only say what would change."),

	"If-Match":       optional(anyText, "Store the write only if its key has one of these entity tags here."),
	"If-None-Match":  optional(anyText, "Entity tags that the caller has. If one is current, the answer is 304."),
	"Last-Event-ID":  optional(anyText, "In an event stream, the id of the last message that arrived. It overrides `cursor` and `consumer`."),
	"ce-specversion": optional(openapi.OneOf("1.0"), "Binary mode, in which each attribute is a percent-encoded header that starts with ce-, and the body is the data."),
	"ce-id":          optional(anyText, "Required in binary mode."),
	"ce-source":      optional(anyText, "Required in binary mode."),
	"ce-type":        optional(anyText, "Required in binary mode."),
	"ce-subject":     optional(anyText, "The event's key, in binary mode."),
	"ce-time":        optional(anyText, "The event's time in RFC 3339, in binary mode."), // some generators drop a call with a date-time header
}

var answerHeaders = described{
	"ETag":             required(anyText, "The version of what was read."),
	"Retry-After":      required(object{"type": "integer"}, "The seconds to wait before trying again."),
	"WWW-Authenticate": required(anyText, "A Bearer challenge."),
	rulesVersionHeader: required(object{"type": "integer"}, "How many changes of the rules have taken effect here."),
	"Rules-Author":     optional(anyText, "The percent-encoded name of the token that applied them."),
}
