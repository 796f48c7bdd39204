// Package mesh has no code of its own. It groups what regions must agree on: who is a member, what has
// settled, and what may be deleted. Nothing here talks to a peer.
//
// Below it:
//   - settle: settled order, and who has confirmed what
//   - views: settling while a minority is away
//   - membership: the roster and its records
//   - versions: format and semantics in force
//   - sources: how far each member has read its brokers
//   - retention: the policy of trimming
//   - digests: comparing results with peers
//   - trust: TLS between nodes
//   - pki: making certificates
//
// It may import base, storage, journal and vclock.
package mesh
