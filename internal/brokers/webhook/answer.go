package webhook

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"unicode/utf8"

	"replicator/internal/base/jsonout"
	"replicator/internal/event"
	"replicator/internal/event/binarymode"
	"replicator/internal/workflow/sagaevent"
)

// Why an answer lacks the body, as its attribute dataomitted says.
const (
	omittedTooLarge = "too-large"
	omittedSchema   = "schema"
)

// isAnswer reports whether an event is some worker's answer. Answering those would never end.
func isAnswer(e *event.Event) bool {
	_, _, named := sagaevent.Answer(e)
	return named && e.Attribute("causationid") != nil
}

// skips reports whether an event is acknowledged without a post. A type that the file names is always posted.
func (e *Endpoint) skips(ev *event.Event) bool {
	return e.Answer && len(e.Group.Types) == 0 && isAnswer(ev)
}

// answerTo returns the event that tells the outcome of a post. The outcome matters more than the body,
// so one that does not fit the event or the stream is left out. The error is check's, of an answer without it.
func answerTo(command *event.Event, r response, check func(event.Event) error) (answer event.Event, omitted string, err error) {
	omitted = omittedTooLarge
	if len(r.body) <= event.MaxSize {
		answer, err = withBody(command, r)
		if err == nil && check(answer) == nil {
			return answer, "", nil
		}
		if !errors.Is(err, event.ErrTooLarge) {
			omitted = omittedSchema
		}
	}
	bare := beginAnswer(command, r.status).Text("dataomitted", omitted)
	if !succeeded(r.status) {
		bare = bare.Raw("data", refusal(r.status).Close())
	}
	answer, err = event.Parse(bare.Close())
	if err == nil {
		err = check(answer)
	}
	return answer, omitted, err
}

// withBody goes by the bytes and not by Content-Type, which services often get wrong.
func withBody(command *event.Event, r response) (event.Event, error) {
	build := func(suffix string, value []byte) (event.Event, error) {
		answer := beginAnswer(command, r.status)
		switch {
		case succeeded(r.status) && value != nil:
			answer = answer.Raw("data"+suffix, value)
		case value != nil:
			answer = answer.Raw("data", refusal(r.status).Raw("body"+suffix, value).Close())
		case !succeeded(r.status):
			answer = answer.Raw("data", refusal(r.status).Close())
		}
		return event.Parse(answer.Close())
	}
	text := binarymode.Trim(r.body)
	if len(text) == 0 {
		return build("", nil)
	}
	// Checking the body alone keeps it from closing the event and adding attributes.
	if json.Valid(text) {
		// JSON that no event may hold, such as one nested too deeply, is kept as text.
		if answer, err := build("", text); err == nil {
			return answer, nil
		}
	}
	if utf8.Valid(r.body) {
		return build("", jsonout.AppendText(nil, string(r.body)))
	}
	return build("_base64", slices.Concat([]byte(`"`), base64.StdEncoding.AppendEncode(nil, r.body), []byte(`"`)))
}

// beginAnswer gives the identity that the clients' workers give, so any repeat of an outcome is a duplicate.
func beginAnswer(command *event.Event, status int) jsonout.Object {
	outcome := ".failed"
	if succeeded(status) {
		outcome = ".done"
	}
	answer := jsonout.Object{}.Text("specversion", "1.0").Text("id", command.Identity().String()+outcome).Text("source", "replicator/workers").
		Text("type", string(command.Type())+outcome).Text("causationid", string(command.ID()))
	if subject := command.Subject(); subject != nil {
		answer = answer.Text("subject", string(subject))
	}
	return answer
}

func refusal(status int) jsonout.Object {
	return jsonout.Object{}.Raw("retry", []byte("false")).Text("error", describe(status)).Uint("status", uint64(status))
}
