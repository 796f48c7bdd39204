package wire

// The outcomes of an event in a window or a join.
const (
	TraceCounted = "counted"
	// TracePending has not settled, or its rule has yet to read it.
	TracePending = "pending"
	// TraceFiltered is not selected by the rule's types or where.
	TraceFiltered = "filtered"
	TraceLate     = "late"
	TraceRejected = "rejected"
	// TraceUnknown is for a rule that keeps no evidence either way.
	TraceUnknown   = "unknown"
	TraceMatched   = "matched"
	TraceUnmatched = "unmatched"
	// TraceWaiting is in a join that has not reported on it yet.
	TraceWaiting = "waiting"
)

// The outcomes of a write in a conflict.
const (
	TraceWon  = "won"
	TraceLost = "lost"
	TraceOpen = "open"
)

// The roles of an event in a saga.
const (
	TraceStarted   = "started"
	TraceAborted   = "aborted"
	TraceAnswered  = "answered"
	TraceCommanded = "commanded"
	// TraceDecided is an event of the saga's own stream.
	TraceDecided = "decided"
	// TraceIgnored changed nothing.
	TraceIgnored = "ignored"
)
