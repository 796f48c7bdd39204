package api

import (
	"encoding/json"

	"replicator/internal/api/openapi"
	"replicator/internal/base/wire"
)

var (
	anEvent     = openapi.Ref("Event")
	someEvents  = openapi.ListOf(anEvent)
	nullOrText  = object{"type": []string{"string", "null"}}
	rulesByName = object{"type": "object", "additionalProperties": object{"type": "object"}}

	bridgeStates = openapi.OneOf(wire.BridgeStarting, wire.BridgeUp, wire.BridgeCatchingUp, wire.BridgeDown, wire.BridgeWaiting, wire.BridgeBlocked)
	differences  = openapi.OneOf(wire.Added, wire.Removed, wire.Changed)
)

// feedPage is what getEvents writes by hand.
type feedPage struct {
	Events []json.RawMessage `json:"events"`
	Cursor string            `json:"cursor"`
}

// bodyTypes has what the Go types of the bodies cannot say.
var bodyTypes = openapi.Types{
	Names: map[string]string{"details": "Problem", "position": "Position", "health": "Health", "feedPage": "Page", "receipts": "Receipts", "nack": "Nack"},
	Named: map[string]object{
		"Event": {
			"description": "A CloudEvent 1.0. A null attribute counts as absent. Other attributes are extensions, whose names use a-z and 0-9, and whose values are strings, booleans or 32-bit integers.",
			"type":        "object", "required": []string{"specversion", "id", "source", "type"},
			// In TypeScript, a type for the extensions would hold for `data` too.
			"additionalProperties": true,
			"properties": object{
				"specversion": openapi.OneOf("1.0"), "id": someText, "source": someText, "type": someText,
				"subject": nullOrText, "datacontenttype": nullOrText, "dataschema": nullOrText, "data_base64": nullOrText,
				"time":         object{"type": []string{"string", "null"}, "format": "date-time"},
				"data":         object{"description": "Any JSON. It comes back with every digit."},
				"homeregion":   object{"type": []string{"string", "null"}, "description": "Its home, which is otherwise its origin."},
				"originregion": object{"type": "string", "readOnly": true, "description": "The region that accepted it."},
				"originseq":    object{"type": "string", "readOnly": true, "description": "Its number there."},
				"stamp":        object{"type": "string", "format": "date-time", "readOnly": true, "description": "Its hybrid logical time."},
			},
		},
		"Values": {"description": "Each aggregate by name. Numbers are exact decimals, as text.", "type": "object", "additionalProperties": nullOrText},
		"Rules": {
			"description": "The document that docs/rules.md describes.", "type": "object", "additionalProperties": false,
			"properties": object{"retention": anyText, "dedup_window": anyText, "streams": rulesByName, "windows": rulesByName, "joins": rulesByName, "sagas": rulesByName},
		},
	},
	Whole: map[string]object{
		"Problem":       {"description": "An error, after RFC 9457. The detail names the cause and the fix. Index (from 0) and line (from 1) place a bad event."},
		"Resolution":    {"description": "It has exactly one of choose, the id of the event that wins, and data, a new value. With seen, it is refused if the conflict has an event whose id is not there. Where sources share an id, source goes with choose, and seen_sources with seen.", "additionalProperties": false},
		"Position":      {"additionalProperties": false},
		"Addition":      {"additionalProperties": false},
		"GroupSettings": {"additionalProperties": false},
		"Receipts":      {"additionalProperties": false},
		"Nack":          {"additionalProperties": false},
		"Resend":        {"additionalProperties": false},
		"Removal":       {"additionalProperties": false},
	},
	Fields: map[string]object{
		"Page.events": someEvents, "Recent.events": someEvents, "Explanation.events": someEvents,
		"Key.event": anEvent, "Key.siblings": someEvents, "Conflict.events": someEvents, "Conflict.winner": anEvent,
		"Trace.event": anEvent, "TraceCopy.event": anEvent, "Delivery.event": anEvent, "DeadLetter.event": anEvent,

		"GroupSettings.scope": openapi.OneOf("all", "home"), "GroupSettings.order": openapi.OneOf("live", "settled"), "GroupSettings.from": openapi.OneOf("start", "end"),
		"Group.scope": openapi.OneOf("all", "home"), "Group.order": openapi.OneOf("live", "settled"),

		"Caller.role":         openapi.OneOf("read", "write", "admin"),
		"Change.kind":         openapi.OneOf(wire.ChangeRules, wire.ChangeRegionAdded, wire.ChangeRegionRemoved, wire.ChangeRegionSuspended, wire.ChangeRegionReadmitted, wire.ChangeUpgrade),
		"Conflict.state":      openapi.OneOf(wire.ConflictOpen, wire.ConflictResolved),
		"Difference.change":   differences,
		"FlowNode.kind":       openapi.OneOf(wire.FlowSource, wire.FlowStream, wire.FlowWindow, wire.FlowJoin, wire.FlowSaga, wire.FlowConflicts, wire.FlowSink, wire.FlowWebhook),
		"Suspension.state":    openapi.OneOf(wire.SuspensionChanged, wire.SuspensionUnchanged, wire.SuspensionDryRun),
		"MembersChange.state": openapi.OneOf(wire.MembersChanged, wire.MembersPending, wire.MembersDryRun),
		"Peer.digest":         openapi.OneOf(wire.DigestAgrees, wire.DigestDiffers, wire.DigestUnknown),
		"Peer.state":          openapi.OneOf(wire.PeerUp, wire.PeerCatchingUp, wire.PeerDown),
		"Queue.kind":          openapi.OneOf(wire.QueueKinds...),
		"Rejoin.state":        openapi.OneOf(wire.RejoinStarted, wire.RejoinNotNeeded),
		"ReplayedRule.change": differences,
		"RulesChange.state":   openapi.OneOf(wire.RulesApplied, wire.RulesUnchanged, wire.RulesPending, wire.RulesDryRun),
		"Saga.state":          sagaStates,
		"Sink.state":          bridgeStates,
		"Source.state":        bridgeStates,
		"Standby.state":       openapi.OneOf(wire.StandbyWaiting, wire.StandbyRefused, wire.StandbyFetching, wire.StandbyInstalling),
		"Upgrade.state":       openapi.OneOf(wire.UpgradeSwitched, wire.UpgradeUnchanged, wire.UpgradePending),
		"Webhook.state":       openapi.OneOf(wire.BridgeStarting, wire.BridgeUp, wire.BridgeDown, wire.BridgeBlocked),
		"WindowResult.state":  openapi.OneOf(wire.WindowOpen, wire.WindowClosed, wire.WindowSealed),
	},
}
