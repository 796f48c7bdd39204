package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"
)

// A command whose outcome is unknown goes out again after a delay, which doubles with each delivery.
const (
	firstRedelivery = 250 * time.Millisecond
	maxRedelivery   = 30 * time.Second
)

// groupWorker is Work for a worker with a Group. It takes only the commands that it can begin at once.
type groupWorker struct {
	Worker
	client *Client
	group  GroupRef
	// free has a token for each command that it may take, and outcomes has room for them all.
	free     chan struct{}
	outcomes chan outcome
	tasks    sync.WaitGroup

	mu sync.Mutex
	// held has the receipts that it has not settled, each with the time when its call began, or zero once that has returned.
	held map[string]time.Time
}

// outcome is what came of a delivery. With neither an answer nor an error, it was not a command.
type outcome struct {
	Delivery
	answer json.RawMessage
	err    error
	// settled is closed once the worker has let go of it.
	settled chan struct{}
}

func (c *Client) workInGroup(ctx context.Context, w Worker) error {
	slots := max(1, w.Concurrency)
	g := &groupWorker{
		Worker: w, client: c, group: GroupRef{Stream: w.Stream, Name: w.Group, Region: w.Region},
		free: make(chan struct{}, slots), outcomes: make(chan outcome, slots), held: map[string]time.Time{},
	}
	for range slots {
		g.free <- struct{}{}
	}
	lease, err := g.join(ctx)
	if err != nil {
		return err
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	g.tasks.Go(func() { stop(g.receive(running, lease)) })
	g.tasks.Go(func() { stop(g.settle(running)) })
	g.tasks.Go(func() { stop(g.extend(running, lease/3)) })
	g.tasks.Wait()
	return cmp.Or(ctx.Err(), context.Cause(running))
}

// join makes the group or brings its settings up to date, and returns its lease.
func (g *groupWorker) join(ctx context.Context) (time.Duration, error) {
	settings := g.GroupSettings
	settings.Types, settings.Scope = g.types(), "home"
	put := g.group.put(settings)
	put.forever = true
	made, err := do(ctx, g.client, put, isGroup)
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(made.Lease)
}

func (g *groupWorker) receive(ctx context.Context, lease time.Duration) error {
	for {
		room := takeAll(ctx, g.free)
		if err := ctx.Err(); err != nil {
			return err
		}
		began, receive := time.Now(), g.group.receive(len(room), followWait)
		receive.forever = true
		got, err := do(ctx, g.client, receive, func(d Deliveries) bool { return isDeliveries(d) && len(d.Deliveries) <= len(room) })
		if err == nil && len(got.Deliveries) == 0 {
			err = sleep(ctx, minEmptyPoll-time.Since(began))
		}
		if err != nil {
			return err
		}
		for _, d := range got.Deliveries {
			settled := make(chan struct{})
			g.tasks.Go(func() {
				answer, err := g.run(ctx, d)
				g.outcomes <- outcome{d, answer, err, settled}
			})
			if d.Alone {
				// The next may be the one that kills its worker, and this would share its fate.
				select {
				case <-settled:
				case <-time.After(lease):
				case <-ctx.Done():
				}
			}
		}
		for range len(room) - len(got.Deliveries) {
			g.free <- struct{}{}
		}
	}
}

// takeAll waits for one value, and returns it with the others that are there. It returns none once ctx has ended.
func takeAll[T any](ctx context.Context, from <-chan T) (all []T) {
	select {
	case first := <-from:
		all = append(all, first)
	case <-ctx.Done():
		return nil
	}
	for range len(from) {
		all = append(all, <-from)
	}
	return all
}

func (g *groupWorker) run(ctx context.Context, d Delivery) (json.RawMessage, error) {
	g.hold(d.Receipt, time.Now())
	defer g.hold(d.Receipt, time.Time{})
	cmd, err := decodeCommand(d.Event)
	if err != nil {
		g.OnError(err)
		return nil, nil
	}
	answer, err := g.call(ctx, cmd)
	if err != nil && ctx.Err() == nil {
		g.OnError(fmt.Errorf("%s for %q, attempt %d, gets no answer, and goes back to its group after delivery %d: %w", cmd.Type, cmd.Subject, cmd.Attempt, d.Attempt, err))
	}
	return answer, err
}

func (g *groupWorker) hold(receipt string, began time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held[receipt] = began
}

// settle acknowledges each command once its answer is durable, and gives back those that have none.
func (g *groupWorker) settle(ctx context.Context) error {
	for {
		batch := takeAll(ctx, g.outcomes)
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := g.acknowledge(ctx, batch); err != nil {
			return err
		}
		for _, o := range batch {
			if err := g.giveBack(ctx, o); err != nil {
				return err
			}
			g.mu.Lock()
			delete(g.held, o.Receipt)
			g.mu.Unlock()
			close(o.settled)
			g.free <- struct{}{}
		}
	}
}

func (g *groupWorker) acknowledge(ctx context.Context, batch []outcome) error {
	var answers []json.RawMessage
	var receipts []string
	size := 0
	for _, o := range batch {
		if o.err == nil {
			receipts = append(receipts, o.Receipt)
		}
		if o.answer != nil {
			answers, size = append(answers, o.answer), size+len(o.answer)
		}
		if size < maxBatchBytes {
			continue
		}
		if err := g.client.sendAnswers(ctx, g.Worker, answers); err != nil {
			return err
		}
		answers, size = nil, 0
	}
	if err := g.client.sendAnswers(ctx, g.Worker, answers); err != nil {
		return err
	}
	return g.tell(ctx, "/ack", receiptsBody{Receipts: receipts})
}

func (g *groupWorker) giveBack(ctx context.Context, o outcome) error {
	if o.err == nil {
		return nil
	}
	delay := firstRedelivery
	for n := 1; n < o.Attempt && delay < maxRedelivery; n++ {
		delay = min(2*delay, maxRedelivery)
	}
	return g.tell(ctx, "/nack", receiptsBody{Receipts: []string{o.Receipt}, Delay: delay.String(), Reason: fmt.Sprintf("%.1000s", o.err)})
}

// extend keeps the leases running. It lets go of a call that has outlasted its Timeout, so that another worker gets the command.
func (g *groupWorker) extend(ctx context.Context, every time.Duration) error {
	for {
		if err := sleep(ctx, every); err != nil {
			return err
		}
		var receipts []string
		g.mu.Lock()
		for receipt, began := range g.held {
			if g.Timeout == 0 || began.IsZero() || time.Since(began) < g.Timeout {
				receipts = append(receipts, receipt)
			}
		}
		g.mu.Unlock()
		if err := g.tell(ctx, "/extend", receiptsBody{Receipts: receipts}); err != nil {
			return err
		}
	}
}

// tell passes over the leases that have ended: their commands go out again, and a handler expects that.
func (g *groupWorker) tell(ctx context.Context, action string, body receiptsBody) error {
	if len(body.Receipts) == 0 {
		return nil
	}
	post := g.group.call(http.MethodPost, action, body)
	post.forever = true
	_, err := do(ctx, g.client, post, isExpired)
	return err
}
