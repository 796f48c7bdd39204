// Package transport streams opaque batches from one process to another over gRPC, with
// rate limits and backoff. It is made for links that are long, slow or unreliable, such
// as those between regions. It needs no generated code.
//
// # The model
//
// The receiver pulls. It sends a request that says what it wants, usually the position of
// the last batch that it has, and the [Handler] of a [Server] answers with batches for as
// long as it likes. Requests and batches are bytes that only the two ends understand. The
// server keeps nothing about a receiver, so after a failure the receiver simply asks again.
// Within one stream, batches arrive whole, once, and in order.
//
// [Client.Pull] does all that a receiver usually needs: it connects, keeps to its [Limits],
// notices a dead connection, and connects again with backoff. An error made by [Refuse]
// stops it, since trying again would not help.
//
// A program that drives many links from one goroutine uses the parts of Pull instead: a
// [Conn] and its streams, a [Throttle] and a [Backoff]. Reading a stream never blocks, and
// the last two take time and chance as arguments, so they also run in a simulation.
//
// # Limits
//
// A batch has at most [MaxBatch] bytes, and a request at most 1 MiB. One connection carries
// up to 64 streams. A slow receiver holds the sender back through gRPC's flow control, so
// it holds no more than [Limits.Window] bytes and two batches of a stream. Without credentials,
// nothing is encrypted and anybody may pull.
//
// # Concurrency
//
// Client, Server and Conn are safe for concurrent use, and each call of a Handler has a
// goroutine of its own. A Stream, a Throttle and a Backoff belong to one goroutine at a time.
package transport
