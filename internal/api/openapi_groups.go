package api

import (
	"maps"
	"net/http"

	"replicator/internal/api/openapi"
	"replicator/internal/base/wire"
)

// withGroups adds the operations under groupPath to the others.
func withGroups(others map[string]openapi.Operation) map[string]openapi.Operation {
	const stale = "A receipt that names no running lease changes nothing, and comes back in `expired`."
	all := map[string]openapi.Operation{
		"PUT " + groupPath: {
			ID: "setGroup", Summary: "Make or change a group in this region", Body: inJSON(wire.GroupSettings{}), Answers: givesJSON(wire.Group{}), Errors: mayConflict,
			Description: "A setting that is left out stays as it is, or has its default in a new group.",
		},
		"GET " + groupPath:    {ID: "getGroup", Summary: "Describe a group", Answers: givesJSON(wire.Group{})},
		"DELETE " + groupPath: {ID: "deleteGroup", Summary: "Forget a group", Answers: givesJSON(object{"type": "object", "properties": object{}})},
		"POST " + groupPath + "/receive": {
			ID: "receive", Summary: "Lease events", Answers: givesJSON(wire.Deliveries{}), Own: described{"limit": limitOf("The most events. The default is 100.")},
			Description: "At most one event of a subject is out at a time, and they go out in order.",
		},
		"POST " + groupPath + "/ack":    {ID: "ack", Summary: "End deliveries for good", Description: stale, Body: inJSON(receipts{}), Answers: givesJSON(wire.Expired{})},
		"POST " + groupPath + "/nack":   {ID: "nack", Summary: "Give deliveries back, to go out again after a delay", Description: stale, Body: inJSON(nack{}), Answers: givesJSON(wire.Expired{})},
		"POST " + groupPath + "/extend": {ID: "extend", Summary: "Have leases run anew", Description: stale, Body: inJSON(receipts{}), Answers: givesJSON(wire.Expired{})},
		"GET " + groupPath + "/dead-letters": {
			ID: "listDeadLetters", Summary: "List the dead letters that have not been sent again", Answers: givesJSON(wire.DeadLetters{}),
			Description: "Each call scans a bounded part, so a page may be empty and still have a `next`.",
		},
		"POST " + groupPath + "/resend": {ID: "resend", Summary: "Give dead letters to their group again", Body: inJSON(wire.Resend{}), Answers: givesJSON(wire.Resent{}), Errors: mayConflict},
	}
	for key, o := range all {
		own := described{"name": required(aName, "The group's name."), "region": optional(aName, "The region that the caller means. Any other answers 421.")}
		maps.Copy(own, o.Own)
		o.Tag, o.Own, o.Errors = "groups", own, append([]int{http.StatusMisdirectedRequest}, o.Errors...)
		others[key] = o
	}
	return others
}
