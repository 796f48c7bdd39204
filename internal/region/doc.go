// Package region connects the parts of one region, and starts and stops them. It decides nothing about
// events: open.go makes the parts, and parts.go lists what runs, for serve and for the simulator
// alike.
//
// Below it:
//   - catalog: the kinds of rule and the control records that the fold is handed
//
// It may import base, event, storage, journal, mesh, rules, fold, feed, workflow, config, datadir,
// links, cluster, brokers, observe, vclock, dedup and transport.
package region
