package alarm

// Codes lists every code.
var Codes = []Code{
	LinkDown, LinkRefused, NeverCatchesUp, RemovalBlocked, Removed, Standby, SplitMesh, NoLeader, NodeDown,
	ClockSkew, NotSettling, DiskShare, DiskStalled, StateRebuilt, SagaStuck, SagasBlocked, DigestMismatch, TwinsDiffer,
	CertificateExpiry, ReloadFailed, StrandedDamaged, StrandedOld,
	BrokerDown, SourceWaiting, SourceGap, DeadLetters, SinkBlocked, SinkGap, FreshnessBreach,
}
