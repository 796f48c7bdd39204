package views_test

import (
	"reflect"
	"testing"

	"replicator/internal/mesh/views"
	"replicator/vclock"
)

func TestARecordIsReadBackWholeOrNotAtAll(t *testing.T) {
	ballot := views.Ballot{Round: 3, By: named("b")[0]}
	next := views.View{Number: 8, Away: named("c"), Held: named("c"), Boundary: vclock.Clock{{Origin: vclock.Origin{Region: "a"}, Seq: 9}}, By: "b", Author: "ops"}
	for _, rec := range []views.Record{
		{Kind: views.Enter, View: 7},
		{Kind: views.Promise, View: 7, Ballot: ballot},
		{Kind: views.Propose, View: 7, Ballot: ballot, Proposal: views.Proposal{Next: next, Voters: named("abc"), Quorum: 2}},
		{Kind: views.Accept, View: 7, Ballot: ballot},
	} {
		data := rec.Encode()
		if got, err := views.ReadRecord(data); err != nil || !reflect.DeepEqual(got, rec) {
			t.Errorf("%+v was read as %+v, %v", rec, got, err)
		}
		for n := range data {
			if got, err := views.ReadRecord(data[:n]); err == nil {
				t.Errorf("%d bytes of %+v were read as %+v", n, rec, got)
			}
		}
	}
	if _, err := views.ReadRecord([]byte{9, 0}); err == nil {
		t.Error("a record of an unknown kind was read")
	}
}
