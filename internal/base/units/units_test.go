package units

import (
	"math"
	"strings"
	"testing"
	"time"
)

func TestDurationsAreReadAndWrittenExactly(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "500ms": 500 * time.Millisecond, "72h": 72 * time.Hour, "7d": 168 * time.Hour,
		"1h30m": 90 * time.Minute, "1.5s": 1500 * time.Millisecond, " 1h 30m ": 90 * time.Minute, "010s": 10 * time.Second,
		"9223372036854775807ns": math.MaxInt64,
	} {
		if got, err := ParseDuration(text); err != nil || got != want {
			t.Errorf("ParseDuration(%q) = %v, %v; want %v", text, got, err, want)
		}
		if back, err := ParseDuration(FormatDuration(want)); err != nil || back != want {
			t.Errorf("%v came back from %q as %v, %v", want, FormatDuration(want), back, err)
		}
	}
	for text, want := range map[string]string{
		"": "not a duration", "5": "not a duration", "1M": "not a duration", "1h-1m": "not a duration", "1,5s": "not a duration",
		"-5s": "negative", "106752d": "too long", "106751d106751d": "too long",
	} {
		if _, err := ParseDuration(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseDuration(%q): %v; want %q", text, err, want)
		}
	}
	if got := FormatDuration(90 * time.Minute); got != "1h30m" {
		t.Errorf("90 minutes is written %q", got)
	}
}

func TestSizesAreReadExactlyOrRefused(t *testing.T) {
	for text, want := range map[string]int64{"0": 0, "4096": 4096, "50MiB": 50 << 20, "50 mib": 50 << 20, "1.5GB": 1.5e9, "2Gi": 2 << 30} {
		if got, err := ParseSize(text); err != nil || got != want {
			t.Errorf("ParseSize(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"": "not a size", "50M": "not a size", "1,5GiB": "not a size", "-1": "negative", "8192PiB": "too large", "1.000": "whole", "50Mb": "bits",
	} {
		if _, err := ParseSize(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseSize(%q): %v; want %q", text, err, want)
		}
	}
	for size, want := range map[int64]string{512: "512B", 1536: "1.5KiB", 50 << 20: "50MiB", 1<<20 - 1: "1MiB"} {
		if got := FormatSize(size); got != want {
			t.Errorf("FormatSize(%d) = %q; want %q", size, got, want)
		}
	}
}
