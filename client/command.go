package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// ErrFailed, or an error that wraps it, is how a Handler says that the work has
// not been done and will not be. The saga does not compensate such a step.
var ErrFailed = errors.New("failed")

// ErrDeclined is ErrFailed for a failure that another attempt would only repeat, such as a
// declined card. The answer has retry: false, so the saga does not use the step's retries.
var ErrDeclined = fmt.Errorf("%w for good", ErrFailed)

// A Handler does the work of a command or a compensation.
//
// With a nil error the answer is TYPE.done, with result as its data. With
// ErrFailed it is TYPE.failed, with the error's text as data.error. Any other
// error means that the outcome is unknown: there is no answer, so a group delivers the
// command again, and otherwise the step times out, and is tried again or compensated.
//
// It may be called again for the same Key, and must then repeat its outcome and not its work.
type Handler func(ctx context.Context, cmd Command) (result any, err error)

// Command is a saga's request that a step be done or undone.
type Command struct {
	// ID is the event's id, which differs between attempts.
	ID, Type string
	// Saga and Subject name the instance.
	Saga, Subject string
	Step          string
	// Attempt counts from 1.
	Attempt int
	// Key is the same for every attempt: be idempotent by it. A step's command
	// and its compensation have different ones.
	Key string
	// CommandKey is the Key of the step's command, in the compensation too, so both
	// can use one record. A compensation that finds none has overtaken its command:
	// it must leave a tombstone there, on which the command then does nothing.
	CommandKey string
	// Start is the data of the event that started the instance.
	Start json.RawMessage
	// Current is the value that the instance's key had when it was claimed. Only the command of a step with a claim has it.
	Current json.RawMessage
	// Results holds the data of the successes so far, by step.
	Results map[string]json.RawMessage
}

func decodeCommand(text json.RawMessage) (Command, error) {
	var e struct {
		ID, Type, Subject string
		Data              struct {
			Saga, Step, Key string
			Attempt         int
			CommandKey      string `json:"command_key"`
			Start, Current  json.RawMessage
			Results         map[string]json.RawMessage
		}
	}
	if json.Unmarshal(text, &e) != nil || e.Data.Key == "" || e.Data.Saga == "" {
		return Command{}, fmt.Errorf("event %q has the type %q but no saga sent it, so it was skipped", e.ID, e.Type)
	}
	d := e.Data
	if d.CommandKey == "" {
		d.CommandKey = d.Key
	}
	return Command{
		ID: e.ID, Type: e.Type, Saga: d.Saga, Subject: e.Subject, Step: d.Step, Attempt: d.Attempt,
		Key: d.Key, CommandKey: d.CommandKey, Start: d.Start, Current: d.Current, Results: d.Results,
	}, nil
}

// answer returns the event for a Handler's outcome. Its identity follows from the
// command and the outcome, so a repeat is a duplicate and a contradiction shows in the timeline.
func (cmd Command) answer(result any, err error) (json.RawMessage, error) {
	outcome := ".done"
	if errors.Is(err, ErrFailed) {
		data := map[string]any{"error": err.Error()}
		if errors.Is(err, ErrDeclined) {
			data["retry"] = false
		}
		outcome, result = ".failed", data
	} else if err != nil {
		return nil, err
	}
	text, err := json.Marshal(struct {
		SpecVersion string `json:"specversion"`
		Cause       string `json:"causationid"`
		Event
	}{"1.0", cmd.ID, Event{ID: cmd.ID + outcome, Source: "replicator/workers", Type: cmd.Type + outcome, Subject: cmd.Subject, Data: result}})
	if len(text) > maxEventBytes {
		return nil, fmt.Errorf("the answer has %d bytes; the limit is 1 MiB", len(text))
	}
	return text, err
}
