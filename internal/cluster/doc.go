// Package cluster makes three or five nodes one region, with Raft. Every node appends
// the same commits to its own journal, and a commit counts once a majority has it in its
// log. A Node lasts as long as the process. Each time the region is opened, it runs a new Participant in it.
//
// A Raft server is one data directory, not one name. A node that has been emptied is a
// new server, which cannot be mistaken for the old, and has no vote until it holds the data.
//
// Below it:
//   - raftlog: Raft's log and votes on disk
//
// It may import base, storage, journal, mesh, config, datadir, links and vclock.
package cluster
