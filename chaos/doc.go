// Package chaos breaks things on purpose, to show how programs cope. It has two
// parts, and each can be used without the other.
//
// # Cutting and slowing links
//
// A [Network] is a set of TCP proxies on loopback, between hosts that you name.
// Ask [Network.Route] for the address at which one host reaches another, and give
// that to your program in place of the real one. While the programs run, you can
// partition two hosts, in both directions or in one, turn their link into a black
// hole, give it a delay, packet loss or a bandwidth, and heal it.
//
// The proxies work on byte streams, and need no privileges. They never change or
// reorder the bytes of a connection, so a lost packet shows as it does over TCP: as
// a stall. Opening a connection is not delayed. Each direction of a connection
// buffers at most 8 MiB, and then holds the sender back. When one side stops
// sending, the proxy delivers what is under way from it and closes both
// directions, so a protocol that relies on a half-closed connection does not work.
// There is no UDP.
//
// A Network is safe for concurrent use.
//
// # Running drills
//
// A drill rehearses an outage of replicator itself. [RunDrill] starts three regions
// from a replicator binary that you name, puts them under load, injects faults,
// heals them, and checks what the clients saw against each of the product's
// promises. [Drills] lists them. The [Report] has a verdict for each promise, and
// can be written as JSON or as an HTML page with charts.
//
// A drill uses only loopback and a temporary directory. Its processes and files go
// away even if your program is killed. The named binary does that cleaning up, so
// your program needs no hook in main. Several drills may run at once, but they run
// in real time, and a starved machine can break a promise.
package chaos
