package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"

	"replicator/internal/api"
	"replicator/internal/api/access"
	"replicator/internal/api/metrics"
	"replicator/internal/api/requests"
	"replicator/internal/config"
	"replicator/internal/region"
)

// drainWithin is how long requests get to finish when a node stops.
const drainWithin = 3 * time.Second

// Options configures a node.
type Options struct {
	Config config.Region
	Log    *slog.Logger
	Seams  region.Seams
	// Version is the program's, for the metrics.
	Version string
	// Demo is nil outside `demo --keep`.
	Demo *api.Demo
}

// Node is a running node. Its listeners outlast its region, which is opened anew
// whenever its files are replaced.
type Node struct {
	opts             Options
	guard            *access.Guard
	metrics          *metrics.Node
	reloadables      []*reloadable
	handshakes       rate.Sometimes
	region           atomic.Pointer[region.Region]
	limits           atomic.Pointer[config.Links]
	http, grpc, link *boundedListener
	stop             context.CancelFunc
	done             chan struct{}
	err              error
}

// Start opens the data directory and the listeners, and serves until Stop.
func Start(opts Options) (*Node, error) {
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	if opts.Seams.Broker == nil {
		opts.Seams.Broker = newBroker
	}
	n := &Node{opts: opts, done: make(chan struct{}), handshakes: rate.Sometimes{Interval: time.Minute}}
	n.metrics = metrics.New(cmp.Or(opts.Version, "devel"), opts.Log)
	n.opts.Seams.FS = n.metrics.Timed(opts.Seams.WithDefaults().FS)
	if err := n.openCredentials(); err != nil {
		return nil, err
	}
	n.limits.Store(&opts.Config.Links)
	if err := n.startCluster(); err != nil {
		return nil, err
	}
	n.metrics.Cluster = n.opts.Seams.Cluster
	p, err := n.begin()
	if err != nil {
		return nil, errors.Join(err, n.stopCluster())
	}
	if err := n.listen(opts.Config, opts.Log); err != nil {
		return nil, errors.Join(err, p.close(), n.stopCluster())
	}
	opts.Log.Info("listening", "http", addressOf(n.http), "grpc", addressOf(n.grpc), "link", addressOf(n.link))
	ctx, stop := context.WithCancel(context.Background())
	n.stop = stop
	go func() {
		defer close(n.done)
		defer n.closeListeners()
		var watching sync.WaitGroup
		defer watching.Wait()
		defer stop()
		watching.Go(func() { n.watchCredentials(ctx) })
		n.err = errors.Join(n.run(ctx, p), n.stopCluster())
	}()
	return n, nil
}

func (n *Node) open() (*requests.Handler, error) {
	r, err := region.Open(n.opts.Config, n.opts.Seams, n.opts.Log)
	if err != nil {
		return nil, err
	}
	r.CountInto(&n.metrics.Tally)
	n.region.Store(r)
	r.SetLimits(*n.limits.Load())
	return requests.New(r), nil
}

func (n *Node) run(ctx context.Context, p phase) error {
	for {
		err := n.servePhase(ctx, p)
		n.metrics.Wait()
		closeErr := p.close()
		if !errors.Is(err, region.ErrReopen) {
			return cmp.Or(err, closeErr)
		}
		if closeErr != nil || ctx.Err() != nil {
			return closeErr
		}
		p, err = n.begin()
		if err != nil {
			return err
		}
	}
}

func (n *Node) closeListeners() {
	for _, l := range []*boundedListener{n.http, n.grpc, n.link} {
		if l != nil {
			l.Close()
		}
	}
}

func (n *Node) listen(cfg config.Region, log *slog.Logger) (err error) {
	open := func(key, address string, limit int64) *boundedListener {
		if address == "" || err != nil {
			return nil
		}
		l, listenErr := listenBounded(address, limit, log)
		if listenErr != nil {
			err = fmt.Errorf("listen.%s: %w; choose another address", key, listenErr)
			n.closeListeners()
		}
		return l
	}
	limits := limitsFor(openFilesLimit())
	n.http = open("http", cfg.Listen.HTTP, limits.http)
	n.grpc = open("grpc", cfg.Listen.GRPC, limits.grpc)
	n.link = open("link", cfg.Listen.Link, limits.link)
	return err
}

func (n *Node) serve(ctx context.Context, r *requests.Handler) error {
	return n.listenFor(ctx, api.NewHTTPServer(r, n.guard, n.metrics, n.opts.Log, n.opts.Demo), api.NewGRPCServer(r, n.guard, n.metrics, n.opts.Log), r.Run)
}

// listenFor lets the requests under way finish before it stops run.
func (n *Node) listenFor(ctx context.Context, httpServer *http.Server, grpcServer *grpc.Server, run func(context.Context, net.Listener) error) error {
	var lent [3]net.Listener
	for i, l := range []*boundedListener{n.http, n.grpc, n.link} {
		var err error
		lent[i], err = l.lend()
		if err != nil {
			return err
		} else if l != nil {
			defer lent[i].Close()
		}
	}
	secure := n.opts.Seams.Trust.ForClients
	forHTTP, forGRPC, forPeers := secure(lent[0], "http/1.1"), secure(lent[1], "h2"), lent[2]
	httpServer.ErrorLog = log.New(quietHandshakes{slog.NewLogLogger(n.opts.Log.Handler(), slog.LevelWarn), &n.handshakes}, "", 0)
	group, ctx := errgroup.WithContext(ctx)
	regionCtx, stopRegion := context.WithCancel(context.Background())
	defer stopRegion()
	group.Go(func() error { return run(regionCtx, forPeers) })
	arrivals, accepting := watchArrivals(httpServer), make(chan struct{})
	group.Go(func() error {
		defer close(accepting)
		return ignore(httpServer.Serve(forHTTP), net.ErrClosed)
	})
	if forGRPC != nil {
		group.Go(func() error { return ignore(grpcServer.Serve(forGRPC), grpc.ErrServerStopped) })
	}
	<-ctx.Done()

	deadline, cancel := context.WithTimeout(context.Background(), drainWithin)
	defer cancel()
	var draining sync.WaitGroup
	draining.Go(func() {
		defer context.AfterFunc(deadline, grpcServer.Stop)()
		grpcServer.GracefulStop()
	})
	forHTTP.Close()
	<-accepting
	arrivals.wait(deadline)
	if httpServer.Shutdown(deadline) != nil {
		httpServer.Close()
	}
	stopRegion()
	draining.Wait()
	return group.Wait()
}

func ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

// Done is closed when the node has stopped, by itself or through Stop.
func (n *Node) Done() <-chan struct{} { return n.done }

// Stop stops the node, and returns the failure that had stopped it, if any.
func (n *Node) Stop() error {
	n.stop()
	<-n.done
	return n.err
}

// SetLimits changes the limits of the links.
func (n *Node) SetLimits(l config.Links) {
	n.limits.Store(&l)
	if r := n.region.Load(); r != nil {
		r.SetLimits(l)
	}
}

// URL returns the root of the HTTP API.
func (n *Node) URL() string {
	if n.opts.Seams.Trust != nil {
		return "https://" + n.http.Addr().String()
	}
	return "http://" + n.http.Addr().String()
}

// Addresses returns what the node listens on, with any port 0 filled in.
func (n *Node) Addresses() (http, grpc, link string) {
	return addressOf(n.http), addressOf(n.grpc), addressOf(n.link)
}

func addressOf(l *boundedListener) string {
	if l == nil {
		return ""
	}
	return l.Addr().String()
}
