package api

import (
	"net/http"

	"replicator/internal/api/openapi"
	"replicator/internal/base/wire"
)

type (
	content = openapi.Content
	answers = map[int]openapi.Answer
)

func inJSON(value any) content { return content{"application/json": value} }

func gives(c content, headers ...string) answers {
	return answers{http.StatusOK: {Description: "OK", Content: c, Headers: headers}}
}

func givesJSON(value any, headers ...string) answers { return gives(inJSON(value), headers...) }

func orPending(a answers) answers {
	pending := a[http.StatusOK]
	pending.Description = "It has begun, and goes on by itself."
	a[http.StatusAccepted] = pending
	return a
}

func orUnchanged(a answers) answers {
	a[http.StatusNotModified] = openapi.Answer{Description: "The caller's version is current.", Headers: []string{"ETag"}}
	return a
}

var (
	anyBytes      = object{"type": "string", "format": "binary"}
	rulesDocument = content{"application/json": openapi.Ref("Rules"), "application/yaml": openapi.Ref("Rules")}
	ofConsumer    = described{"name": required(aName, "The consumer's name.")}
	ofConflict    = described{"id": required(someText, "The conflict's id.")}
	ofInstance    = described{"id": required(someText, "The subject of the event that started the instance.")}
	ofDemoRegion  = described{"name": required(aName, "The region's name.")}
	mayConflict   = []int{http.StatusConflict}
)

// operations says what the route table does not. The parameters in the query, the
// need of a token and the usual errors come from there.
var operations = withGroups(map[string]openapi.Operation{
	"POST /v1/streams/{stream}/events": {
		ID: "publish", Tag: "events", Summary: "Publish events",
		Description: "A request is stored whole or not at all, and is on disk before the answer. Sending it again is always safe. " +
			"As application/cloudevents+json the body is one Event, and as application/cloudevents-batch+json an array of them.",
		Headers: []string{"If-Match", "If-None-Match", "ce-specversion", "ce-id", "ce-source", "ce-type", "ce-subject", "ce-time"},
		Own:     described{"If-None-Match": optional(openapi.OneOf("*"), "Store the write only if its key is absent here.")},
		Body: content{
			// Only one type of JSON has a schema. Given several, openapi-python-client chooses by isinstance, which fails on a list.
			"application/cloudevents+json": nil, "application/cloudevents-batch+json": nil,
			"application/json":     object{"anyOf": []object{anEvent, someEvents}},
			"application/x-ndjson": object{"type": "string", "description": "One Event a line."},
			"*/*":                  object{"type": "string", "format": "binary", "description": "The data of one event, in binary mode."},
		},
		Answers: givesJSON(wire.Receipt{}), Errors: []int{http.StatusConflict, http.StatusPreconditionFailed},
	},
	"GET /v1/streams/{stream}/events": {
		ID: "readEvents", Tag: "events", Summary: "Read or follow a stream", Headers: []string{"Last-Event-ID"},
		Description: "An empty page means that the reader is at the end; a short one does not. With `Accept: text/event-stream` it follows the stream.",
		Answers: gives(content{"application/json": feedPage{}, "text/event-stream": object{
			"type": "string", "description": "Each message has an Event as its data, and the cursor after it as its id. One of the type error has a Problem, and is the last.",
		}}),
		Errors: []int{http.StatusGone, http.StatusMisdirectedRequest},
	},
	"GET /v1/streams/{stream}/recent": {
		ID: "listRecentEvents", Tag: "events", Summary: "Search a stream, newest first", Answers: givesJSON(wire.Recent{}),
		Description: "Each call scans a bounded part, so a page may be empty and still have a `next`.",
		Own: described{
			"id": optional(anyText, "Only the events with exactly this id, one for each source, in one page. For the sources of the newest events it reaches a dedup window back. It goes with no other filter."),
		},
	},
	"GET /v1/streams/{stream}/forecast": {
		ID: "getForecast", Tag: "events", Summary: "List the unsettled events that the rules will reject or find late", Answers: givesJSON(wire.Forecast{}),
		Description: "Each call judges at most `limit` events, newest first, so a page may be empty and still have a `next`.",
	},
	"GET /v1/streams/{stream}/trace": {
		ID: "traceEvent", Tag: "events", Summary: "Show an event's way through the regions, and what it caused",
		Own: described{
			"id": required(someText, "The event's id."), "settled": optional(aFlag, "Wait until what `after` covers has settled, and not only arrived."),
		},
		Answers: givesJSON(wire.Trace{}), Errors: mayConflict,
	},
	"GET /v1/streams": {ID: "listStreams", Tag: "events", Summary: "List the streams, with their freshness", Answers: givesJSON(wire.Streams{})},

	"PUT /v1/streams/{stream}/consumers/{name}": {
		ID: "setConsumer", Tag: "consumers", Summary: "Keep a cursor under a name", Own: ofConsumer, Body: inJSON(position{}), Answers: givesJSON(position{}),
		Description: "Give the `types`, `shard` and `scope` of its reads, so that other events do not count towards its time in queue.",
	},
	"GET /v1/streams/{stream}/consumers/{name}":    {ID: "getConsumer", Tag: "consumers", Summary: "Read a consumer's cursor", Own: ofConsumer, Answers: givesJSON(position{})},
	"DELETE /v1/streams/{stream}/consumers/{name}": {ID: "deleteConsumer", Tag: "consumers", Summary: "Forget a consumer", Own: ofConsumer, Answers: givesJSON(object{"type": "object", "properties": object{}})},

	"GET /v1/streams/{stream}/keys": {ID: "listKeys", Tag: "keys", Summary: "List the keys of a keyed stream", Answers: givesJSON(wire.Keys{})},
	"GET /v1/streams/{stream}/keys/{key}": {
		ID: "getKey", Tag: "keys", Summary: "Read a key", Headers: []string{"If-None-Match"},
		Own: described{"key": required(someText, "The subject of its writes.")}, Answers: orUnchanged(givesJSON(wire.Key{}, "ETag")),
	},
	"GET /v1/conflicts": {
		ID: "listConflicts", Tag: "keys", Summary: "List conflicts, oldest first", Answers: givesJSON(wire.Conflicts{}),
		Own: described{"state": optional(choiceOf(wire.ConflictOpen, wire.ConflictResolved), "Those that wait for a person, or those that are decided.")},
	},
	"GET /v1/conflicts/{id}": {ID: "getConflict", Tag: "keys", Summary: "Read a conflict", Own: ofConflict, Answers: givesJSON(wire.Conflict{})},
	"POST /v1/conflicts/{id}/resolution": {
		ID: "resolveConflict", Tag: "keys", Summary: "Decide an open conflict", Own: ofConflict,
		Body: inJSON(wire.Resolution{}), Answers: givesJSON(wire.Resolved{}), Errors: mayConflict,
	},

	"GET /v1/windows/{name}": {
		ID: "listWindows", Tag: "windows", Summary: "List a rule's results, by key and start", Answers: givesJSON(wire.Windows{}),
		Own: described{"order": optional(choiceOf("asc", "desc"), "With desc, the latest come first.")},
	},
	"GET /v1/windows/{name}/keys":    {ID: "listWindowKeys", Tag: "windows", Summary: "List the keys that a rule has results for", Answers: givesJSON(wire.WindowKeys{})},
	"GET /v1/windows/{name}/explain": {ID: "explainWindow", Tag: "windows", Summary: "List the events behind a result, and add them up again", Answers: givesJSON(wire.Explanation{}), Errors: mayConflict},

	"GET /v1/sagas":                    {ID: "listAllSagas", Tag: "sagas", Summary: "List the instances of every saga", Answers: givesJSON(wire.Sagas{})},
	"GET /v1/sagas/{name}":             {ID: "listSagas", Tag: "sagas", Summary: "List the instances of one saga", Answers: givesJSON(wire.Sagas{})},
	"GET /v1/sagas/{name}/{id}":        {ID: "getSaga", Tag: "sagas", Summary: "Read an instance, with its timeline", Own: ofInstance, Answers: givesJSON(wire.Saga{})},
	"POST /v1/sagas/{name}/{id}/retry": {ID: "retrySaga", Tag: "sagas", Summary: "Retry a stuck instance", Own: ofInstance, Answers: givesJSON(wire.Receipt{}), Errors: mayConflict},

	"PUT /v1/rules": {
		ID: "applyRules", Tag: "rules", Summary: "Replace the rules", Body: rulesDocument,
		Answers: orPending(givesJSON(wire.RulesChange{}, rulesVersionHeader)), Errors: mayConflict,
	},
	"GET /v1/rules": {ID: "getRules", Tag: "rules", Summary: "Read the rules in force", Answers: gives(rulesDocument, rulesVersionHeader, "Rules-Author")},
	"POST /v1/replay": {
		ID: "replay", Tag: "rules", Summary: "Show what other rules would have given; change nothing", Body: rulesDocument,
		Own: described{"limit": limitOf("The most differences to list for each rule.")}, Answers: givesJSON(wire.Replay{}), Errors: mayConflict,
	},
	"GET /v1/flow": {ID: "getFlow", Tag: "rules", Summary: "Show the way from sources through streams and rules to sinks", Answers: givesJSON(wire.Flow{})},

	"POST /v1/members":          {ID: "addRegion", Tag: "mesh", Summary: "Add a region", Body: inJSON(wire.Addition{}), Answers: orPending(givesJSON(wire.MembersChange{})), Errors: mayConflict},
	"POST /v1/members/removal":  {ID: "removeRegions", Tag: "mesh", Summary: "Remove regions", Body: inJSON(wire.Removal{}), Answers: orPending(givesJSON(wire.MembersChange{})), Errors: []int{http.StatusNotFound, http.StatusConflict}},
	"POST /v1/rejoin":           {ID: "rejoin", Tag: "mesh", Summary: "Have this node rejoin its mesh from a peer's snapshot", Answers: orPending(givesJSON(wire.Rejoin{})), Errors: mayConflict},
	"POST /v1/upgrade/finalize": {ID: "finalizeUpgrade", Tag: "mesh", Summary: "Switch to the newest versions that every member supports", Answers: orPending(givesJSON(wire.Upgrade{})), Errors: mayConflict},
	"GET /v1/changes":           {ID: "listChanges", Tag: "mesh", Summary: "List who changed the rules, members and versions", Answers: givesJSON(wire.Changes{})},
	"GET /v1/backup":            {ID: "backup", Tag: "mesh", Summary: "Take a backup", Answers: gives(content{"application/x-tar": anyBytes}), Errors: mayConflict},

	"POST /v1/members/{name}/suspension": {
		ID: "suspendRegion", Tag: "mesh", Summary: "Have the other members settle without a region", Own: described{"name": optional(aName, "The name of the region.")},
		Answers: givesJSON(wire.Suspension{}), Errors: []int{http.StatusNotFound, http.StatusConflict},
	},
	"DELETE /v1/members/{name}/suspension": {
		ID: "resumeRegion", Tag: "mesh", Summary: "End a region's suspension", Own: described{"name": optional(aName, "The name of the region.")},
		Answers: givesJSON(wire.Suspension{}), Errors: []int{http.StatusNotFound},
	},

	"GET /v1/status":  {ID: "getStatus", Tag: "health", Summary: "Read this region's view of the mesh", Answers: givesJSON(wire.Status{})},
	"GET /v1/queues":  {ID: "listQueues", Tag: "health", Summary: "List where events wait, and for how long", Answers: givesJSON(wire.Queues{})},
	"GET /v1/digest":  {ID: "getDigest", Tag: "health", Summary: "Read the count and hash of all settled events", Answers: givesJSON(wire.Digest{})},
	"GET /v1/digests": {ID: "getDigests", Tag: "health", Summary: "Read the count and hash of each derived stream", Answers: givesJSON(wire.Digests{})},
	"GET /healthz":    {ID: "getHealth", Tag: "health", Summary: "Check that the process serves", Answers: givesJSON(health{})},
	"GET /readyz":     {ID: "getReadiness", Tag: "health", Summary: "Check that the region can take publishes", Answers: givesJSON(health{})},
	"GET /metrics":    {ID: "getMetrics", Tag: "health", Summary: "Read the metrics, for Prometheus", Answers: gives(content{"text/plain": anyText})},

	"GET /v1/caller":    {ID: "getCaller", Tag: "node", Summary: "Say what the caller's token may do", Answers: givesJSON(wire.Caller{})},
	"GET /openapi.json": {ID: "getOpenAPI", Tag: "node", Summary: "Read this document", Answers: givesJSON(object{"type": "object"})},
	"GET /":             {ID: "getDashboard", Tag: "node", Summary: "Load the dashboard", Headers: []string{"If-None-Match"}, Answers: orUnchanged(gives(content{"text/html": anyText}, "ETag"))},
	"GET /assets/{file}": {
		ID: "getAsset", Tag: "node", Summary: "Load a file of the dashboard", Headers: []string{"If-None-Match"}, Own: described{"file": required(someText, "Its path.")},
		Answers: orUnchanged(gives(content{"text/javascript": anyText, "text/css": anyText, "image/svg+xml": anyText}, "ETag")),
	},

	"GET /demo/state":                {ID: "getDemo", Tag: "demo", Summary: "List the demo's regions", Answers: givesJSON(wire.Demo{})},
	"POST /demo/regions/{name}/cut":  {ID: "cutRegion", Tag: "demo", Summary: "Cut a region off", Own: ofDemoRegion, Answers: givesJSON(wire.Demo{})},
	"POST /demo/regions/{name}/heal": {ID: "healRegion", Tag: "demo", Summary: "Mend a region's links", Own: ofDemoRegion, Answers: givesJSON(wire.Demo{})},
})
