package api

import (
	"bufio"
	"context"
	"net/http"
	"strconv"
	"time"

	"replicator/internal/base/problem"
	"replicator/internal/base/units"
	"replicator/internal/base/wire"
	"replicator/internal/feed/groups"
)

// maxReceiptsBody has room for the receipts of the largest receive.
const maxReceiptsBody = 1 << 20

var errReceiptsTooLarge = problem.New(problem.TooLarge, "the body is larger than %d MiB; send fewer receipts at a time", maxReceiptsBody>>20)

// receipts is the body of an ack and of an extend.
type receipts struct {
	Receipts []string `json:"receipts"`
}

// nack is the body of a nack.
type nack struct {
	Receipts []string `json:"receipts"`
	Delay    string   `json:"delay,omitempty"`
	Reason   string   `json:"reason,omitempty"`
}

func (s *server) postReceive(x *exchange) error {
	limit, wait := x.query.limit(), x.query.duration("wait")
	if x.query.err != nil {
		return x.query.err
	}
	// net/http notices that a client has gone only once its body has been read.
	if x.unread {
		if err := s.readOptionalJSON(x, &struct{}{}, "no body; `limit` and `wait` go in the query"); err != nil {
			return err
		}
	}
	c := s.answerReservation(x)
	defer c.release()
	got, err := s.lease(x.Context(), x.group(), limit, wait, c)
	if err != nil {
		return err
	}
	err = writeDeliveries(x, c, got)
	if err != nil {
		s.giveBack(x.group(), got)
	}
	return err
}

// lease receives into memory that c accounts for. It holds none while it waits.
func (s *server) lease(ctx context.Context, id groups.ID, limit int, wait time.Duration, c *reservation) ([]wire.Delivery, error) {
	deadline := time.Now().Add(wait)
	for {
		if err := c.grow(ctx, groups.MaxBytes); err != nil {
			return nil, err
		}
		got, err := s.region.Groups.Receive(ctx, id, limit, 0)
		size := 0
		for _, d := range got {
			size += len(d.Event)
		}
		c.resize(size)
		if refusal := s.checkStream(ctx, id.Stream); refusal != nil {
			s.giveBack(id, got)
			return nil, refusal
		}
		if err != nil || len(got) > 0 || !time.Now().Before(deadline) {
			return got, err
		}
		err = s.wait(ctx, func(ctx context.Context) error {
			_, err := s.region.Groups.Await(ctx, id, time.Until(deadline))
			return err
		})
		if err != nil {
			return nil, err
		}
	}
}

// giveBack ends the leases of deliveries that no worker has got. If that fails, they run out.
func (s *server) giveBack(id groups.ID, deliveries []wire.Delivery) {
	unsent := make([]string, len(deliveries))
	for i, d := range deliveries {
		unsent[i] = d.Receipt
	}
	_, _ = s.region.Groups.Release(id, unsent, 0)
}

// writeDeliveries writes wire.Deliveries by hand, since encoding/json would scan each event again.
func writeDeliveries(x *exchange, c *reservation, deliveries []wire.Delivery) error {
	const head, tail = `{"deliveries":[`, "]}\n"
	var opening []byte
	open := func(i int) []byte {
		opening = opening[:0]
		if i > 0 {
			opening = append(opening, ',')
		}
		opening = append(append(opening, `{"receipt":"`...), deliveries[i].Receipt...)
		opening = strconv.AppendInt(append(opening, `","attempt":`...), int64(deliveries[i].Attempt), 10)
		if deliveries[i].Alone {
			opening = append(opening, `,"alone":true`...)
		}
		opening = append(opening, `,"event":`...)
		return opening
	}
	size := len(head) + len(tail)
	for i, d := range deliveries {
		size += len(open(i)) + len(d.Event) + len("}")
	}
	x.w.Header().Set("Content-Length", strconv.Itoa(size))
	x.begin(http.StatusOK, "application/json")
	return writeBuffered(x, c, func(w *bufio.Writer) {
		_, _ = w.WriteString(head)
		for i, d := range deliveries {
			_, _ = w.Write(open(i))
			_, _ = w.Write(d.Event)
			_ = w.WriteByte('}')
		}
		_, _ = w.WriteString(tail)
	})
}

func (s *server) postAck(x *exchange) error    { return s.answerReceipts(x, s.region.Groups.Ack) }
func (s *server) postExtend(x *exchange) error { return s.answerReceipts(x, s.region.Groups.Extend) }

func (s *server) answerReceipts(x *exchange, call func(groups.ID, []string) ([]string, error)) error {
	var body receipts
	if err := s.readReceipts(x, &body, &body.Receipts, `{"receipts": […]}`); err != nil {
		return err
	}
	expired, err := call(x.group(), body.Receipts)
	if err != nil {
		return err
	}
	return x.answer(wire.Expired{Expired: expired})
}

func (s *server) postNack(x *exchange) (err error) {
	var body nack
	if err := s.readReceipts(x, &body, &body.Receipts, `{"receipts": […], "delay": "5s", "reason": "TEXT"}`); err != nil {
		return err
	}
	var delay time.Duration
	if body.Delay != "" {
		delay, err = units.ParseDuration(body.Delay)
		if err != nil {
			return problem.New(problem.Invalid, "`delay`: %w", err)
		}
	}
	expired, err := s.region.Groups.Nack(x.group(), body.Receipts, delay, body.Reason)
	if err != nil {
		return err
	}
	return x.answer(wire.Expired{Expired: expired})
}

// readReceipts decodes a body, of which list is a field.
func (s *server) readReceipts(x *exchange, into any, list *[]string, shape string) error {
	body, err := s.readBody(x, maxReceiptsBody, errReceiptsTooLarge, false)
	if err != nil {
		return err
	}
	defer body.release()
	if err := decodeStrictly(body.bytes, into, shape); err != nil {
		return err
	}
	if *list == nil {
		return problem.New(problem.Invalid, "the body has no `receipts`; send %s", shape)
	}
	return nil
}
