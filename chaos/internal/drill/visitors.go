package drill

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/workload"
	"replicator/client"
)

// visitFor is how long a visitor waits for events, and how long the next takes to come.
const visitFor = time.Second

// visit is a client that comes, does one thing and goes. Each has a unique name.
type visit func(ctx context.Context, n *fleet.Node, name string) error

// visitors returns a job for each node, which has one visitor after another. A node must keep nothing of them.
func (r *run) visitors() (jobs []func(context.Context)) {
	for _, n := range r.Nodes {
		visits := []visit{tail, consume, hangUp, browse}
		if n.Name == fleet.SaoPaulo {
			visits = append(visits, retryStuck)
		}
		jobs = append(jobs, func(ctx context.Context) {
			for i := 0; sleep(ctx, visitFor) == nil; i++ {
				meantToRun := r.meantToRun(n)
				if err := visits[i%len(visits)](ctx, n, fmt.Sprintf("%s-%d", n.Name, i)); err != nil && ctx.Err() == nil && meantToRun() {
					r.judge.Report(checker.Available, "%s did not serve a passing client: %v", n.Name, err)
					r.progress("a client failed in %s: %v", n.Name, err)
				}
			}
		})
	}
	return jobs
}

// tail follows a stream as server-sent events, and drops the connection.
func tail(ctx context.Context, n *fleet.Node, _ string) error {
	return leave(ctx, func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://node/v1/streams/"+workload.Stream+"/events?shard=0/8", nil)
		if err != nil {
			return err
		}
		req.Header.Set("Accept", "text/event-stream")
		resp, err := n.RoundTrip(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		_, err = io.Copy(io.Discard, resp.Body)
		return errors.Join(fmt.Errorf("a tail ended, with the status %s", resp.Status), err)
	})
}

// hangUp waits for an event that never comes, and gives up first.
func hangUp(ctx context.Context, n *fleet.Node, name string) error {
	return leave(ctx, func(ctx context.Context) error {
		_, err := n.Client.Read(ctx, name, client.Query{Wait: time.Minute})
		return err
	})
}

// leave cancels a call after visitFor, which does not count as a failure.
func leave(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, visitFor)
	defer cancel()
	err := call(ctx)
	if ctx.Err() == nil {
		return err
	}
	return nil
}

// consume stores a consumer's cursor, reads on from it, and deletes it.
func consume(ctx context.Context, n *fleet.Node, name string) error {
	// One page takes this shard to its end, where trimming cannot overtake the cursor.
	q := client.Query{Shard: "0/8", Limit: 5000}
	page, err := n.Client.Read(ctx, workload.Stream, q)
	q.Consumer = name
	if err == nil {
		err = n.Client.SetConsumer(ctx, workload.Stream, q, page.Cursor)
	}
	if err == nil {
		_, err = n.Client.Read(ctx, workload.Stream, q)
	}
	// Deleting is retried, since a consumer that a kill left behind would fall past retention, and keep an alarm up.
	return errors.Join(err, await(ctx, waitLimit, func() error {
		return ignoreStatus(http.StatusNotFound, n.Client.DeleteConsumer(ctx, workload.Stream, name))
	}))
}

// browse reads provisional keys and windows, which has the node index its unsettled events.
func browse(ctx context.Context, n *fleet.Node, _ string) error {
	_, keysErr := n.Client.Keys(ctx, "keyed-last-writer-wins", client.KeysQuery{})
	_, err := n.Client.Windows(ctx, workload.Sum, client.WindowsQuery{Limit: 100})
	return errors.Join(keysErr, err)
}

// retryStuck retries the stuck sagas as an operator would, since they are otherwise kept for good.
func retryStuck(ctx context.Context, n *fleet.Node, _ string) error {
	stuck, err := n.Client.Sagas(ctx, client.SagasQuery{State: "stuck"})
	for i := 0; i < len(stuck.Sagas) && err == nil; i++ {
		_, err = n.Client.RetrySaga(ctx, stuck.Sagas[i].Saga, stuck.Sagas[i].ID)
		err = ignoreStatus(http.StatusConflict, err)
	}
	return err
}

// ignoreStatus drops a refusal which says that the work has been done already.
func ignoreStatus(status int, err error) error {
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == status {
		return nil
	}
	return err
}
