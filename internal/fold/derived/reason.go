package derived

import (
	"slices"

	"github.com/tidwall/gjson"

	"replicator/internal/base/jsonout"
	"replicator/internal/base/reason"
)

// Because adds to a report's data why it is made: the sentence under semantics 1, and since then a code with its values.
func (s *Streams) Because(data jsonout.Object, why *reason.Reason) jsonout.Object {
	if s.Semantics == 1 {
		return data.Text("reason", why.Key())
	}
	return Coded(data, why)
}

// Coded adds a reason's code and its values to a report's data.
func Coded(data jsonout.Object, why *reason.Reason) jsonout.Object {
	var values jsonout.Object
	for pair := range slices.Chunk(why.Values, 2) {
		values = values.Text(pair[0], pair[1])
	}
	return data.Text("code", string(why.Code)).Raw("values", values.Close())
}

// worded returns a stored event as it is delivered: a report that has a code gets its sentence.
func worded(stream string, raw []byte) []byte {
	if stream != Rejected && stream != Late {
		return raw
	}
	code := gjson.GetBytes(raw, "data.code")
	if !code.Exists() {
		return raw
	}
	why := reason.Reason{Code: reason.Code(code.Str)}
	for name, value := range gjson.GetBytes(raw, "data.values").ForEach {
		why.Values = append(why.Values, name.Str, value.Str)
	}
	at := code.Index - len(`"code":`)
	return slices.Concat(raw[:at], jsonout.AppendText([]byte(`"reason":`), why.Error()), []byte(","), raw[at:])
}
