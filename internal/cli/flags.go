package cli

import (
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"replicator/internal/base/units"
	"replicator/internal/cli/setup"
)

// durationFlag is a flag that spells durations as files do, days included.
type durationFlag time.Duration

func (d *durationFlag) Type() string   { return "duration" }
func (d *durationFlag) String() string { return units.FormatDuration(time.Duration(*d)) }

func (d *durationFlag) Set(text string) error {
	value, err := units.ParseDuration(text)
	*d = durationFlag(value)
	return err
}

// validityFlag is a duration above zero.
type validityFlag struct{ durationFlag }

func (v *validityFlag) Set(text string) error {
	if err := v.durationFlag.Set(text); err != nil || v.durationFlag >= durationFlag(time.Second) {
		return err
	}
	return errors.New("a certificate must last at least 1s")
}

func addValidity(cmd *cobra.Command) *time.Duration {
	v := &validityFlag{durationFlag(setup.DefaultValidity)}
	cmd.Flags().Var(v, "valid-for", "how long a node's certificate lasts")
	return (*time.Duration)(&v.durationFlag)
}

// timeFlag is a flag that takes an RFC 3339 time, or a date for its midnight in UTC.
type timeFlag time.Time

func (f *timeFlag) Type() string { return "time" }

func (f *timeFlag) String() string {
	if time.Time(*f).IsZero() {
		return ""
	}
	return timeText(time.Time(*f))
}

func (f *timeFlag) Set(text string) error {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, strings.ToUpper(text)); err == nil {
			*f = timeFlag(t)
			return nil
		}
	}
	return errors.New("not a time; write it like 2025-01-31T12:00:00Z, or 2025-01-31")
}

// listed splits the values of a repeated flag at commas and white space.
func listed(values []string) []string {
	return strings.FieldsFunc(strings.Join(values, ","), func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
}
