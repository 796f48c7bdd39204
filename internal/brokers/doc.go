// Package brokers is the contract between a region and a message broker. A back end
// moves messages, and knows nothing of events. Whatever fails, the caller closes the
// source or sink and opens another, so a back end needs no recovery of its own.
//
// Below it:
//   - bridge: running sources and sinks
//   - mapping: messages as events, and back
//   - kafka: the Kafka back end
//   - pulsar: the Pulsar back end
//   - webhook: posting a stream to an HTTP service
//   - brokertest: the suite that every back end passes
//   - proof: tests against real brokers
//
// It may import base, event, journal, mesh, fold, feed, workflow, config and vclock.
package brokers
