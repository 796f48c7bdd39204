package workflow

import (
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func TestAnAnswerMayReachARegionBeforeItsCommand(t *testing.T) {
	for _, killed := range []bool{false, true} {
		s := newStory(t, twoSteps)
		s.place("a")
		for s.step(100) {
		}
		far := s.sites[1]
		far.publish("work", strings.Replace(answerTo(s.commands[0], "early", true), "{", `{"data":{"receipt":7},`, 1))
		far.step(100)
		if killed {
			s.must(far.driver.Save())
			far.kill()
		}
		s.expect("a", "running", "charge", "reserve")
		for _, at := range s.sites {
			if shown, _ := at.show("a"); string(shown.Steps[0].Result) != `{"receipt":7}` || len(shown.Timeline) != 4 {
				t.Errorf("killed %t: r%d shows %+v", killed, at.n, shown)
			}
		}
	}
}

func TestAnAnswerToAnExpiredInstanceDoesNotCountForTheNext(t *testing.T) {
	s := newStory(t, strings.Replace(twoSteps, "retention: 1m", "retention: 10m", 1))
	s.place("a")
	s.succeed()
	s.succeed()
	s.Advance(11 * time.Minute)
	s.rest()
	s.publish("work", answerTo(s.commands[0], "stale charge", true), answerTo(s.commands[1], "stale reserve", true))
	s.rest()
	s.Advance(2 * time.Minute)
	s.place("a")
	s.expect("a", "running", "charge", "reserve", "charge")
	s.Advance(11 * time.Minute)
	s.rest()
	for _, at := range s.sites {
		if shown, _ := at.show("a"); shown.Steps[0].State != "running" {
			t.Errorf("r%d shows %+v", at.n, shown)
		}
		for _, prefix := range []byte{earlyKeys, earlyAgeKeys} {
			at.state.Scan([]byte{prefix}, []byte{prefix + 1}, func(key, _ []byte) bool {
				t.Errorf("r%d keeps %q", at.n, key)
				return false
			})
		}
	}
}

func TestCommandsCarryBinaryData(t *testing.T) {
	s := newStory(t, twoSteps)
	s.publish("orders", `{"specversion":"1.0","id":"1","source":"shop","type":"placed","subject":"a","data_base64":"AAEC"}`)
	s.rest()
	s.publish("work", strings.Replace(answerTo(s.commands[0], "paid", true), "{", `{"data_base64":"/w==",`, 1))
	s.rest()
	if data := gjson.ParseBytes(s.commands[1].Data()); data.Get("start.data_base64").Str != "AAEC" || data.Get("results.pay.data_base64").Str != "/w==" {
		t.Errorf("the second command has %s", data.Raw)
	}
}

func TestACopyOfACommandInAnotherStreamDoesNotCountAsSent(t *testing.T) {
	s := newStory(t, twoSteps)
	s.place("a")
	s.step(100) // the decision, and not yet its command
	s.step(0)
	if len(s.parcels["work"]) != 1 {
		t.Fatalf("the driver sends %q, want one command", s.parcels)
	}
	s.publish("orders", s.parcels["work"]...)
	s.kill()
	s.expect("a", "running", "charge")
}
