// Package proof holds end-to-end tests of sources and sinks: real serve processes
// between real brokers, whose own Java clients produce and consume.
package proof
