// Package keyspace divides the keys of the fold's store among their owners, by
// their first byte. The values are part of the stored format.
package keyspace

import "replicator/internal/base/codec"

// Space is the first byte of a key.
type Space byte

// The spaces.
const (
	// Progress is the one key that says where the fold stands.
	Progress Space = 'P'
	// Midway is the one key that names the next rule to take a batch, in a checkpoint between two rules.
	Midway Space = 'y'
	// Twins holds the fold's verdicts, by stamp and origin of a batch.
	Twins Space = 'T'
	// Consumers holds settled cursors, by stream and name.
	Consumers Space = 'C'
	// ConsumerPlaces and DeletedConsumers hold the place of each consumer's last record, in the same order.
	ConsumerPlaces   Space = 'c'
	DeletedConsumers Space = 'd'
	// Groups holds the last whole record of each group and the changes since, by stream, name, owner and number.
	Groups Space = 'g'
	// Rules is the one key that holds the rules in force.
	Rules Space = 'F'
	// Versions is the one key that holds the versions in force, and those announced.
	Versions Space = 'V'
	// Sources is the one key that holds the members' frontiers.
	Sources Space = 'B'
	// Presence is the one key that holds the fold's view, and the members' leases.
	Presence Space = 'v'
	// Restored is the one key that holds where a region's own history ended when it was restored. It is no part of any result.
	Restored Space = 'r'
	// Absences is the one key that holds the latest absence of each member.
	Absences Space = 'a'
	// Late holds the anchor of each late batch, by that batch's stamp and origin.
	Late Space = 'l'
	// LostRules holds the changes of rules that lost, by place.
	LostRules Space = 'L'
	// DerivedHeads holds the length and digest of each derived stream, by name.
	DerivedHeads Space = 'H'
	// DerivedEvents holds their events, by name and position, and then the large events that they quote.
	DerivedEvents Space = 'D'
	// Registers holds the state of keyed streams, by stream and key.
	Registers Space = 'K'
	// Deletions queues the deleted keys for forgetting, by stream and stamp.
	Deletions Space = 'G'
	// Compensated holds the events that have had their compensation, by its id.
	Compensated Space = 'M'
	// Reported records which reports have been emitted about a write, by stream and stamp.
	Reported Space = 'U'
	// OpenConflicts and ResolvedConflicts are by id, which sorts by time.
	OpenConflicts     Space = 'O'
	ResolvedConflicts Space = 'R'
	// Emitted holds the derived events that must not be repeated, by stamp and id.
	Emitted Space = 'E'
	// FirstEvents holds the stamp of each stream's first event.
	FirstEvents Space = 'S'
	// Salvaged holds the runs of stranded events that have settled, by their first batch and number.
	Salvaged Space = 'X'
	// DeadLetters holds the dead letters that have been reported, by id, and DeadLetterAges queues them for forgetting.
	DeadLetters    Space = 'Q'
	DeadLetterAges Space = 'Z'
	// Inputs is the one key that holds every stream that each window, join and saga has had.
	Inputs Space = 'I'
	// Changes holds the changes of the mesh by number, and their count under the bare key.
	Changes Space = 'A'
	// Removers holds who asked for each removal that is under way, by member.
	Removers Space = 'N'
	// Windows and Joins hold the state of those rules, by name.
	Windows Space = 'W'
	Joins   Space = 'J'
)

// Key begins a key in the space.
func (s Space) Key() codec.Writer { return append(make(codec.Writer, 0, 64), byte(s)) }

// Named begins a key in the part of the space that belongs to a stream or a rule.
func (s Space) Named(name string) codec.Writer {
	key := s.Key()
	key.Text(name)
	return key
}
