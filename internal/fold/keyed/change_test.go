package keyed

import (
	"fmt"
	"testing"

	"github.com/google/uuid"

	"replicator/conflict"
	"replicator/internal/event"
	"replicator/vclock"
)

// changeOf returns a region's first write, which knows of no other.
func changeOf(region string, stamp vclock.Stamp, fields string) Change {
	raw := fmt.Appendf(nil, `{"specversion":"1.0","id":%q,"source":"/t","subject":"k",%s}`, region, fields)
	at := vclock.Place{Stamp: stamp, Dot: vclock.Dot{Origin: vclock.Origin{Region: region}, Seq: 1}}
	return Change{Write: conflict.Write{Place: at, ID: event.View(raw).Identity(), Event: raw}}
}

func TestBinaryDataDiffersFromTheSameText(t *testing.T) {
	r, rule := conflict.New(cloudEvents), &conflict.Rule{Policy: conflict.Fields}
	changeOf("a", 1, `"type":"set","data":"AA"`).Apply(&r, rule, 0, 1)
	out, _ := changeOf("b", 2, `"type":"set","data":null,"data_base64":"AA"`).Apply(&r, rule, 0, 1)
	if len(out.Losses) != 1 || string(r.Value()) != `"AA"` {
		t.Errorf("got %+v and %s", out, r.Value())
	}
}

func TestAKeyWhoseDeletionIsForgottenStillReadsCloudEvents(t *testing.T) {
	r, rule := conflict.New(cloudEvents), &conflict.Rule{Policy: conflict.LastWriterWins, DeleteOn: []string{"del"}, Terminal: []string{"del"}}
	deletion, next := changeOf("a", 1, `"type":"del"`), changeOf("b", 9, `"type":"set","data_base64":"AA"`)
	deletion.Apply(&r, rule, 0, 1)
	next.Clock = vclock.Clock{deletion.Write.Place.Dot}
	next.Apply(&r, rule, 5, 1)
	if string(r.Value()) != `"AA"` {
		t.Errorf("got %s", r.Value())
	}
}

func TestAStrandedWriteLosesAsStranded(t *testing.T) {
	r, rule := conflict.New(cloudEvents), &conflict.Rule{Policy: conflict.LastWriterWins}
	changeOf("a", 1, `"type":"set"`).Apply(&r, rule, 0, 1)
	stranded := changeOf("b", 2, `"type":"set"`)
	stranded.copies = []vclock.Dot{{Origin: vclock.Origin{Region: "lost"}, Seq: 1}}
	out, _ := stranded.Apply(&r, rule, 0, 1)
	if len(out.Losses) != 1 || out.Losses[0].Reason != "stranded" || out.Losses[0].Loser.ID != stranded.Write.ID {
		t.Errorf("got %+v", out)
	}
}

func TestADecisionChoosesAnEventByItsIdentity(t *testing.T) {
	r, rule := conflict.New(cloudEvents), &conflict.Rule{Policy: conflict.Manual}
	copied, other, choice := changeOf("a", 1, `"type":"set"`), changeOf("b", 2, `"type":"set"`), changeOf("c", 3, `"type":"set"`)
	choice.Decision = &conflict.Decision{Seen: []vclock.Dot{copied.Write.Place.Dot, other.Write.Place.Dot}, Chosen: copied.Write.ID}
	copied.Write.ID = uuid.Max
	copied.Apply(&r, rule, 0, 1)
	other.Apply(&r, rule, 0, 1)
	out, _ := choice.Apply(&r, rule, 0, 1)
	if !out.Closed || len(out.Losses) != 1 || out.Losses[0].Loser.ID != other.Write.ID {
		t.Errorf("got %+v", out)
	}
}
