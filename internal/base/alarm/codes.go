package alarm

// Code names a kind of alarm. docs/runbook/alarms.md says what to do about each.
type Code string

// The codes.
const (
	LinkDown       Code = "link-down"
	LinkRefused    Code = "link-refused"
	NeverCatchesUp Code = "never-catches-up"
	RemovalBlocked Code = "removal-blocked"
	MemberAway     Code = "member-away"
	Removed        Code = "removed"
	Standby        Code = "standby"
	SplitMesh      Code = "split-mesh"
	NoLeader       Code = "no-leader"
	NodeDown       Code = "node-down"
	ClockSkew      Code = "clock-skew"
	NotSettling    Code = "not-settling"
	DiskLow        Code = "disk-low"
	FoldPaused     Code = "fold-paused"
	ResultsShed    Code = "results-shed"
	DiskShare      Code = "disk-share"
	DiskStalled    Code = "disk-stalled"
	StateRebuilt   Code = "state-rebuilt"
	SagaStuck      Code = "saga-stuck"
	SagasBlocked   Code = "sagas-blocked"
	DigestMismatch Code = "digest-mismatch"
	TwinsDiffer    Code = "twins-differ"

	CertificateExpiry Code = "certificate-expiry"
	ReloadFailed      Code = "reload-failed"

	StrandedDamaged Code = "stranded-damaged"
	StrandedOld     Code = "stranded-old"

	BrokerDown    Code = "broker-down"
	SourceWaiting Code = "source-waiting"
	SourceGap     Code = "source-gap"
	DeadLetters   Code = "dead-letters"
	SinkBlocked   Code = "sink-blocked"
	SinkGap       Code = "sink-gap"

	GroupGap         Code = "group-gap"
	GroupDeadLetters Code = "group-dead-letters"

	WebhookDown      Code = "webhook-down"
	WebhookBlocked   Code = "webhook-blocked"
	WebhookBadAnswer Code = "webhook-bad-answer"

	FreshnessBreach Code = "freshness-breach"
)

// Codes lists every code.
var Codes = []Code{
	LinkDown, LinkRefused, NeverCatchesUp, RemovalBlocked, MemberAway, Removed, Standby, SplitMesh, NoLeader, NodeDown,
	ClockSkew, NotSettling, DiskLow, FoldPaused, ResultsShed, DiskShare, DiskStalled,
	StateRebuilt, SagaStuck, SagasBlocked, DigestMismatch, TwinsDiffer,
	CertificateExpiry, ReloadFailed, StrandedDamaged, StrandedOld,
	BrokerDown, SourceWaiting, SourceGap, DeadLetters, SinkBlocked, SinkGap, FreshnessBreach,
	GroupGap, GroupDeadLetters,
	WebhookDown, WebhookBlocked, WebhookBadAnswer,
}
