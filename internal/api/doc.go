// Package api serves a region over HTTP and gRPC. It turns requests into calls
// on the region and decides nothing about events. Whatever a client sends, or
// fails to send or read, it gets a clear answer at a bounded cost, and other
// clients are still served.
//
// Below it:
//   - requests: what each request does
//   - access: tokens
//   - openapi: the description of the routes
//   - apipb: the gRPC messages
//   - metrics: Prometheus
//   - dashboard: the pages
//
// It may import base, event, storage, journal, mesh, rules, fold, feed, workflow, datadir, links,
// cluster, brokers, observe, region, vclock, conflict, saga and windowing.
package api
