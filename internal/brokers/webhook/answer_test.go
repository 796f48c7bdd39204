package webhook

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"replicator/internal/event"
)

func TestAnAnswerHoldsAnyBodyOrSaysWhyNot(t *testing.T) {
	command := parsed(t, plainEvent)
	deep := strings.Repeat("[", event.MaxDepth) + strings.Repeat("]", event.MaxDepth)
	const declined = `"data":{"retry":false,"error":"status 402 Payment Required","status":402`
	noSevens := func(e event.Event) error {
		if strings.Contains(string(e.Data()), "777") {
			return errors.New("it does not fit")
		}
		return nil
	}
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{204, "", ``},
		{200, " \r\n", ``},
		{200, "\ufeff{\"total\": 19.90}\n", `,"data":{"total": 19.90}`},
		{201, "OK", `,"data":"OK"`},
		{200, `1,"subject":"other"`, `,"data":"1,\"subject\":\"other\""`},
		{200, "\"\xff\"", `,"data_base64":"Iv8i"`},
		{200, deep, `,"data":"` + deep + `"`},
		{200, strings.Repeat("1", event.MaxSize+1), `,"dataomitted":"too-large"`},
		{200, strings.Repeat("\x01", event.MaxSize/2), `,"dataomitted":"too-large"`},
		{200, "777", `,"dataomitted":"schema"`},
		{402, "", `,` + declined + `}`},
		{402, `{"retry":true}`, `,` + declined + `,"body":{"retry":true}}`},
		{402, "\xff", `,` + declined + `,"body_base64":"/w=="}`},
		{402, "777", `,"dataomitted":"schema",` + declined + `}`},
	} {
		outcome := map[bool]string{true: ".done", false: ".failed"}[c.status < 300]
		want := fmt.Sprintf(`{"specversion":"1.0","id":"%s%s","source":"replicator/workers","type":"charge%[2]s","causationid":"1","subject":"42"%s}`, command.Identity(), outcome, c.want)
		got, omitted, err := answerTo(command, response{status: c.status, body: []byte(c.body)}, noSevens)
		if err != nil || string(got.Raw) != want || (omitted != "") != strings.Contains(want, "dataomitted") || !isAnswer(&got) {
			t.Errorf("%d %.40q: got %.400s, %q, %v; want %.400s", c.status, c.body, got.Raw, omitted, err, want)
		}
	}
	refusal := errors.New("nothing fits")
	if _, _, err := answerTo(command, response{status: 200}, func(event.Event) error { return refusal }); !errors.Is(err, refusal) {
		t.Errorf("an answer that the stream refuses gives %v", err)
	}
}
