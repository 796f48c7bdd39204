// Package node runs one region behind its listeners.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"replicator/internal/api"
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
}

// Node is a running node.
type Node struct {
	region           *region.Region
	http, grpc, link net.Listener
	stop             context.CancelFunc
	done             chan struct{}
	err              error
}

// Start opens the data directory and the listeners, and serves until Stop.
func Start(opts Options) (*Node, error) {
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	r, err := region.Open(opts.Config, opts.Seams, opts.Log)
	if err != nil {
		return nil, err
	}
	n := &Node{region: r, done: make(chan struct{})}
	if err := n.listen(opts.Config, opts.Log); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	opts.Log.Info("listening", "http", addressOf(n.http), "grpc", addressOf(n.grpc), "link", addressOf(n.link))
	ctx, stop := context.WithCancel(context.Background())
	n.stop = stop
	go func() {
		defer close(n.done)
		n.err = n.serve(ctx, opts.Log)
		if err := r.Close(); n.err == nil {
			n.err = err
		}
	}()
	return n, nil
}

func (n *Node) listen(cfg config.Region, log *slog.Logger) (err error) {
	var opened []net.Listener
	open := func(key, address string, limit int64) net.Listener {
		if address == "" || err != nil {
			return nil
		}
		l, listenErr := listenBounded(address, limit, log)
		if listenErr != nil {
			err = fmt.Errorf("listen.%s: %w; choose another address", key, listenErr)
			for _, l := range opened {
				l.Close()
			}
		}
		opened = append(opened, l)
		return l
	}
	limits := limitsFor(openFilesLimit())
	n.http = open("http", cfg.Listen.HTTP, limits.http)
	n.grpc = open("grpc", cfg.Listen.GRPC, limits.grpc)
	n.link = open("link", cfg.Listen.Link, limits.link)
	return err
}

// serve lets the requests under way finish before it stops the region.
func (n *Node) serve(ctx context.Context, log *slog.Logger) error {
	group, ctx := errgroup.WithContext(ctx)
	regionCtx, stopRegion := context.WithCancel(context.Background())
	defer stopRegion()
	group.Go(func() error { return n.region.Run(regionCtx, n.link) })

	httpServer, grpcServer := api.NewHTTPServer(n.region, log), api.NewGRPCServer(n.region, log)
	group.Go(func() error { return ignore(httpServer.Serve(n.http), http.ErrServerClosed) })
	if n.grpc != nil {
		group.Go(func() error { return ignore(grpcServer.Serve(n.grpc), grpc.ErrServerStopped) })
	}
	<-ctx.Done()

	deadline, cancel := context.WithTimeout(context.Background(), drainWithin)
	defer cancel()
	var draining sync.WaitGroup
	draining.Go(func() {
		defer context.AfterFunc(deadline, grpcServer.Stop)()
		grpcServer.GracefulStop()
	})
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
func (n *Node) SetLimits(l config.Links) { n.region.SetLimits(l) }

// URL returns the root of the HTTP API.
func (n *Node) URL() string { return "http://" + n.http.Addr().String() }

// Addresses returns what the node listens on, with any port 0 filled in.
func (n *Node) Addresses() (http, grpc, link string) {
	return addressOf(n.http), addressOf(n.grpc), addressOf(n.link)
}

func addressOf(l net.Listener) string {
	if l == nil {
		return ""
	}
	return l.Addr().String()
}
