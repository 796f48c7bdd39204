package control

import (
	"strconv"

	"replicator/internal/base/reason"
	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/consumers"
)

// GroupRule is the rule that the report on a group's dead letter names.
const GroupRule = "group"

var maxDeliveries = reason.Define("max-deliveries", "group {group} of {region} gave up after delivery {deliveries}: {reason}")

// ApplyGroup stores a group's record.
func ApplyGroup(tx fold.Tx, b *batch.Batch) error { return consumers.SettleGroup(tx.State, b) }

// ApplyLetter reports a group's dead letter in sys.rejected, unless it has gone to another stream.
func ApplyLetter(tx fold.Tx, b *batch.Batch) error {
	l, err := consumers.ReadLetter(b.Record())
	if err != nil || !l.Report {
		return err
	}
	letters := DeadLetters{Rule: GroupRule, Stream: l.Stream, Events: [][]byte{l.Event}, Causes: []Cause{CauseOf(l, b.Origin.Region)}}
	return letters.report(tx, b.Origin.Region)
}

// CauseOf says why a region's group gave up on an event.
func CauseOf(l consumers.Letter, region string) Cause {
	return Cause{
		ID:  derived.ID(GroupRule, l.Stream, l.Name, region, l.Of.Origin.String(), strconv.FormatUint(l.Of.Seq, 10)),
		Why: maxDeliveries.With("group", l.Name, "region", region, "deliveries", strconv.Itoa(l.Deliveries), "reason", l.Reason),
	}
}
