package mapping

import (
	"bytes"

	"replicator/internal/base/codec"
)

// A patch makes a payload of the JSON that its event holds, which mostly lacks only
// white space. Each step takes the next bytes of that JSON, and then adds some of its
// own. No steps at all stand for a payload that equals the JSON.

func writePatch(w *codec.Writer, held, payload []byte) {
	if bytes.Equal(held, payload) {
		return
	}
	for len(payload) > 0 {
		same := 0
		for same < min(len(held), len(payload)) && held[same] == payload[same] {
			same++
		}
		held, payload = held[same:], payload[same:]
		added := len(payload)
		if len(held) > 0 {
			if next := bytes.IndexByte(payload, held[0]); next >= 0 {
				added = next
			}
		}
		w.Uint(uint64(same))
		w.Bytes(payload[:added])
		payload = payload[added:]
	}
}

func readPatch(r *codec.Reader, held []byte) []byte {
	if !r.More() {
		return held
	}
	payload := make([]byte, 0, len(held)+room)
	for r.More() {
		same := r.Uint()
		if same > uint64(len(held)) {
			r.Fail()
			break
		}
		payload, held = append(append(payload, held[:same]...), r.Bytes()...), held[same:]
	}
	return payload
}
