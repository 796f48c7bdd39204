package scenario

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"

	"replicator/client"
)

// inbox returns the commands of one type that a region's worker is given.
func (u users) inbox(region, stream, kind string) []json.RawMessage {
	u.t.Helper()
	return u.raw(region, stream, client.Query{Home: true, Types: []string{kind}})
}

// answerTo is a worker's answer as docs/sagas.md describes it. The outcome is done or failed.
func answerTo(command json.RawMessage, id, outcome, data string) json.RawMessage {
	return fmt.Appendf(nil, `{"specversion":"1.0","id":%q,"source":"worker","type":%q,"subject":%q,"causationid":%q,"data":%s}`,
		id, fields(command, "type")+"."+outcome, fields(command, "subject"), fields(command, "id"), cmp.Or(data, "{}"))
}

func sagaPath(name, id string) string { return "/v1/sagas/" + name + "/" + url.PathEscape(id) }
