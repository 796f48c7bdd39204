package reason

// The codes of the reasons that semantics 1 has.
const (
	FilterTooCostly      Code = "filter-too-costly"
	FilterNeedsCondition Code = "filter-needs-condition"
	FilterNeedsOrder     Code = "filter-needs-order"
	FilterNeedsSingle    Code = "filter-needs-single-value"
	FilterNeedsNumber    Code = "filter-needs-number"
	FilterNeedsText      Code = "filter-needs-text"
	FilterNeedsTime      Code = "filter-needs-time"
	FilterNeedsList      Code = "filter-needs-list"
	KeyTooLong           Code = "key-too-long"
	KeyNotSingle         Code = "key-not-single-value"
	NotNumber            Code = "not-a-number"
	TooManyDigits        Code = "too-many-digits"
	NotSingle            Code = "not-single-value"
	NotText              Code = "not-text"
	TextTooLong          Code = "text-too-long"
	WindowOutOfRange     Code = "window-out-of-range"
	WindowSealed         Code = "window-sealed"
	WindowNotComputed    Code = "window-not-computed"
	WindowsNotRecomputed Code = "windows-not-recomputed"
	JoinNotRecomputed    Code = "join-not-recomputed"
	TooManyMatches       Code = "too-many-matches"
	JoinExpired          Code = "join-expired"
	PartnerMayBeGone     Code = "partner-may-be-gone"
	StrandedInJoin       Code = "stranded-in-join"
	NoKey                Code = "no-key"
	TooManyFields        Code = "too-many-fields"
	FieldsTooLarge       Code = "fields-too-large"
	TooManySiblings      Code = "too-many-siblings"
	NoInstance           Code = "no-instance"
	UnknownCommand       Code = "unknown-command"
	TwinsDiffer          Code = "twins-differ"
	RulesLost            Code = "rules-lost"
	Stranded             Code = "stranded"
)

// frozen has the sentences that semantics 1 stores under its digests. No byte of them may change.
var frozen = map[Code]string{
	FilterTooCostly:      "the filter takes too many steps on this event",
	FilterNeedsCondition: "the filter needs true or false, and found something else or nothing",
	FilterNeedsOrder:     "the filter orders values that have no order: one is absent, or they are of different kinds",
	FilterNeedsSingle:    "the filter needs a single value, and found a list, an object or nothing",
	FilterNeedsNumber:    "the filter needs a number of at most 64 digits on each side of the point, and found something else or nothing",
	FilterNeedsText:      "the filter needs text, and found something else or nothing",
	FilterNeedsTime:      "the filter needs a time in RFC 3339, and found something else or nothing",
	FilterNeedsList:      "the filter needs a list, and found something else or nothing",
	KeyTooLong:           "its key is longer than 4 KiB",
	KeyNotSingle:         "{path} is an object or a list, and cannot be part of a key",
	NotNumber:            "{path} of {aggregate}: {value} is not a number",
	TooManyDigits:        "{path} of {aggregate}: {value} has more than 64 digits before or after the point",
	NotSingle:            "{path} of {aggregate}: {value} is not a single value",
	NotText:              "{path} of {aggregate}: {value} is not JSON text",
	TextTooLong:          "{path} of {aggregate}: {value} is longer than 4096 bytes",
	WindowOutOfRange:     "its window would reach outside the years 0001 to 9999",
	WindowSealed:         "the window from {start} to {end} is sealed: the watermark has reached its end plus the lateness",
	WindowNotComputed:    "the window from {start} to {end} is not computed: some of its events may have been trimmed before the rule was applied",
	WindowsNotRecomputed: "windows that start before {before} are left as they were, since some of their events may have been trimmed",
	JoinNotRecomputed:    "events stamped before {before} are past retention, so this version of the join neither matches nor reports them",
	TooManyMatches:       "the event was matched with only its first {matches} partners: the limit is {max_matches} matches or {max_mib} MiB; use a more selective key or a shorter `within`",
	JoinExpired:          "the watermark has passed the event's time plus `within` plus `lateness`, so it is not kept, and partners may be gone",
	PartnerMayBeGone:     "the watermark has passed the event's time plus `lateness`, and no partner is kept, though one may be gone",
	StrandedInJoin:       "the event was stranded, and its partners may be gone; it is kept for those that are still to come",
	NoKey:                "the event has no subject, so it writes no key",
	TooManyFields:        "the key would have {fields} fields, and the limit is {limit}; nest some in an object, or split the key",
	FieldsTooLarge:       "the events that own the key's fields would take {bytes} bytes, and the limit is {limit}; write more of the fields in one event, or split the key",
	TooManySiblings:      "the key's open conflict would have more than {limit} writes; resolve it, then write again",
	NoInstance:           "the event has no subject, which is the id of the saga's instance",
	UnknownCommand:       "the event answers no known command: its causationid must be the id of the command",
	TwinsDiffer:          "event {id} of stream {stream} was published in {first} and, with other content, in {second}; only the first counts",
	RulesLost:            "the change that was applied in {region} was concurrent with version {version}, from {winner}, which came first",
	// The region that reports stranded events words the detail, and its record carries that.
	Stranded: "{detail}",
}
