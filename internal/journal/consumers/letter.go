package consumers

import (
	"fmt"

	"replicator/internal/base/codec"
	"replicator/vclock"
)

// LetterTopic is the topic of the records that each hold one Letter. They need format 2.
const LetterTopic = "$undelivered"

// Letter is an event that a group has given up on. It has a copy of the event, so it can be
// sent again for as long as the journal keeps the letter.
type Letter struct {
	ID
	// Of is the exception that it ends.
	Of         vclock.Dot
	Deliveries int
	Reason     string
	// Report asks the fold to put it in sys.rejected.
	Report bool
	// Event is as it was delivered.
	Event []byte
}

// Encode returns the control record.
func (l Letter) Encode() []byte {
	var w codec.Writer
	w.Text(l.Stream)
	w.Text(l.Name)
	w.Dot(l.Of)
	w.Len(l.Deliveries)
	w.Text(l.Reason)
	w.Bool(l.Report)
	w.Bytes(l.Event)
	return w
}

// ReadLetter decodes a record of LetterTopic. The letter's event is a part of it.
func ReadLetter(record []byte) (Letter, error) {
	r := codec.NewReader(record)
	l := Letter{ID: ID{r.Name(), r.Name()}, Of: r.Dot(), Deliveries: int(r.Uint()), Reason: r.Text(), Report: r.Bool(), Event: r.Bytes()}
	if err := r.Close(); err != nil {
		return Letter{}, fmt.Errorf("read a group's dead letter: %w", err)
	}
	return l, nil
}
