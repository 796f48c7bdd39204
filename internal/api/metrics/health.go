package metrics

import (
	"replicator/internal/base/alarm"
	"replicator/internal/base/wire"
	"replicator/internal/cluster"
)

var (
	buildInfo      = gauge("build_info", "Always 1, with the version of the program.", "version", "goversion")
	nodeInfo       = gauge("node_info", "Always 1, with the names of the node's region and of the node in its cluster.", "region", "node")
	isReady        = gauge("ready", "Whether the node takes publishes.")
	scrapeComplete = gauge("scrape_complete", "Whether the region's state could be read in time for this scrape.")
	alarms         = gauge("alarms", "Alarms that this node has raised.", "code")

	raftLeader    = gauge("raft_leader", "Whether this node leads its region.")
	raftHasLeader = gauge("raft_has_leader", "Whether this node knows of a leader.")
	raftTerm      = gauge("raft_term", "The current term, which rises with each election.")
	raftLast      = gauge("raft_last_index", "The last entry in this node's Raft log.")
	raftCommitted = gauge("raft_commit_index", "The last entry that this node knows a majority to have.")
	raftApplied   = gauge("raft_applied_index", "The last entry that Raft has handed to this node's journal.")
	raftVoters    = gauge("raft_voters", "Nodes that have a vote.")
	raftReachable = gauge("raft_reachable_nodes", "Nodes of the region that answer this one, itself included.")
)

func (s *scrape) addAlarms(raised []wire.Alarm) {
	for _, code := range alarm.Codes {
		s.add(alarms, 0, string(code))
	}
	for _, a := range raised {
		s.add(alarms, 1, a.Code)
	}
}

func (s *scrape) addRaft(r cluster.Stats) {
	s.add(raftLeader, oneIf(r.Leads))
	s.add(raftHasLeader, oneIf(r.HasLeader))
	s.add(raftTerm, float64(r.Term))
	s.add(raftLast, float64(r.Last))
	s.add(raftCommitted, float64(r.Committed))
	s.add(raftApplied, float64(r.Applied))
	s.add(raftVoters, float64(r.Voters))
	s.add(raftReachable, float64(r.Reachable))
}
