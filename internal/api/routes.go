package api

// route is one method on one path. Any query parameter but params is refused.
type route struct {
	method, path string
	need         permission
	params       []string
	serve        func(*server, *exchange) error
}

var routes = []route{
	{"POST", "/v1/streams/{stream}/events", writes(ofStream), withAfter("ack"), (*server).postEvents},
	{"GET", "/v1/streams/{stream}/events", reads(ofStream), withAfter("cursor", "consumer", "order", "types", "shard", "scope", "home", "region", "limit", "wait"), inRegion((*server).getEvents)},
	{"GET", "/v1/streams/{stream}/recent", reads(ofStream), withAfter("search", "id", "types", "page", "limit"), (*server).getRecent},
	{"GET", "/v1/streams/{stream}/forecast", reads(ofStream), withAfter("page", "limit"), (*server).getForecast},
	{"GET", "/v1/streams/{stream}/trace", reads(ofStream), withAfter("id", "source", "stamp", "settled"), (*server).getTrace},
	{"PUT", "/v1/streams/{stream}/consumers/{name}", writes(ofStream), withAfter("types", "shard", "scope"), (*server).putConsumer},
	{"GET", "/v1/streams/{stream}/consumers/{name}", reads(ofStream), withAfter(), (*server).getConsumer},
	{"DELETE", "/v1/streams/{stream}/consumers/{name}", writes(ofStream), withAfter(), (*server).deleteConsumer},
	{"PUT", groupPath, writes(ofStream), withAfter("region"), inRegion((*server).putGroup)},
	{"GET", groupPath, reads(ofStream), []string{"region"}, inRegion((*server).getGroup)},
	{"DELETE", groupPath, writes(ofStream), []string{"region"}, inRegion((*server).deleteGroup)},
	{"POST", groupPath + "/receive", writes(ofStream), []string{"limit", "wait", "region"}, inRegion((*server).postReceive)},
	{"POST", groupPath + "/ack", writes(ofStream), []string{"region"}, inRegion((*server).postAck)},
	{"POST", groupPath + "/nack", writes(ofStream), []string{"region"}, inRegion((*server).postNack)},
	{"POST", groupPath + "/extend", writes(ofStream), []string{"region"}, inRegion((*server).postExtend)},
	{"GET", groupPath + "/dead-letters", reads(ofStream), []string{"page", "limit", "region"}, inRegion((*server).getDeadLetters)},
	{"POST", groupPath + "/resend", writes(ofStream), []string{"region"}, inRegion((*server).postResend)},
	{"GET", "/v1/streams/{stream}/keys", reads(ofStream), withAfter("prefix", "page", "limit"), (*server).getKeys},
	{"GET", "/v1/streams/{stream}/keys/{key...}", reads(ofStream), withAfter("settled"), (*server).getKey},
	{"GET", "/v1/conflicts", reads(filtered), withAfter("state", "stream", "page", "limit"), (*server).getConflicts},
	{"GET", "/v1/conflicts/{id}", reads(filtered), withAfter(), (*server).getConflict},
	{"POST", "/v1/conflicts/{id}/resolution", writes(filtered), withAfter(), (*server).postResolution},
	{"GET", "/v1/windows/{name}", reads(ofWindow), withAfter("key", "from", "to", "order", "page", "limit"), (*server).getWindows},
	{"GET", "/v1/windows/{name}/keys", reads(ofWindow), withAfter("prefix", "page", "limit"), (*server).getWindowKeys},
	{"GET", "/v1/windows/{name}/explain", reads(ofWindow), withAfter("key", "start", "page", "limit"), (*server).getExplanation},
	{"GET", "/v1/sagas", reads(filtered), withAfter("state", "prefix", "page", "limit"), (*server).getSagas},
	{"GET", "/v1/sagas/{name}", reads(ofSaga), withAfter("state", "prefix", "page", "limit"), (*server).getSagas},
	{"GET", "/v1/sagas/{name}/{id...}", reads(ofSaga), withAfter(), (*server).getSaga},
	{"POST", "/v1/sagas/{name}/{id...}", administers(ofSaga), withAfter(), (*server).postSagaRetry},
	{"GET", "/v1/flow", reads(filtered), withAfter(), (*server).getFlow},
	{"GET", "/v1/digests", reads(filtered), withAfter(), (*server).getDigests},
	{"PUT", "/v1/rules", administers(wholeMesh), withAfter("dry_run"), (*server).putRules},
	{"GET", "/v1/rules", reads(filtered), withAfter(), (*server).getRules},
	{"POST", "/v1/replay", administers(wholeMesh), withAfter("limit"), (*server).postReplay},
	{"GET", "/v1/backup", administers(wholeMesh), nil, (*server).getBackup},
	{"POST", "/v1/members", administers(wholeMesh), withAfter(), (*server).postAddition},
	{"POST", "/v1/members/removal", administers(wholeMesh), withAfter(), (*server).postRemoval},
	{"POST", "/v1/members/{name}/suspension", administers(wholeMesh), withAfter("dry_run"), (*server).postSuspension},
	{"DELETE", "/v1/members/{name}/suspension", administers(wholeMesh), withAfter(), (*server).deleteSuspension},
	{"POST", "/v1/rejoin", administers(wholeMesh), nil, (*server).postRejoin},
	{"POST", "/v1/upgrade/finalize", administers(wholeMesh), withAfter(), (*server).postFinalize},
	{"GET", "/v1/changes", reads(wholeMesh), withAfter("page", "limit"), (*server).getChanges},
	{"GET", "/v1/queues", reads(filtered), []string{"stream", "kind", "page", "limit"}, (*server).getQueues},
	{"GET", "/v1/streams", reads(filtered), []string{"prefix", "page", "limit"}, (*server).getStreams},
	{"GET", "/v1/status", reads(filtered), nil, (*server).getStatus},
	{"GET", "/v1/digest", reads(wholeMesh), withAfter(), (*server).getDigest},
	{"GET", "/v1/caller", reads(filtered), nil, (*server).getCaller},
	{"GET", "/{$}", anyone, nil, (*server).getDashboard},
	{"GET", "/assets/{file...}", anyone, nil, (*server).getAsset},
	{"GET", "/metrics", reads(wholeMesh), nil, (*server).getMetrics},
	{"GET", "/healthz", anyone, nil, (*server).getHealth},
	{"GET", "/readyz", anyone, nil, (*server).getReady},
}

func withAfter(params ...string) []string { return append(params, "after", "timeout") }
