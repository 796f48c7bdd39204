// Package node runs one region behind its listeners.
//
// Below it:
//   - localmesh: several nodes in one process
//
// It may import base, mesh, config, datadir, links, cluster, brokers, region, api and transport.
package node
