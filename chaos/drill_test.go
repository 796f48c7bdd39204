package chaos_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"replicator/chaos"
)

// TestMain plays a program that has mistaken itself for the replicator binary, when a drill starts it as one.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "drill" {
		// The binary is absent, so that not even a broken guard starts another copy.
		_, err := chaos.RunDrill(context.Background(), chaos.DrillOptions{Name: "partition", Executable: os.Args[0] + ".absent"})
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	goleak.VerifyTestMain(m)
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("%v is left behind (%v)", left, err)
	}
}

func TestADrillOfANamedBinary(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "replicator")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", binary, "replicator/cmd/replicator").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	t.Run("judges every promise and draws a page", func(t *testing.T) {
		o := chaos.DrillOptions{Name: "flapping", Executable: binary, Dir: t.TempDir(), Seed: 7, For: time.Second}
		report, err := chaos.RunDrill(t.Context(), o)
		if err != nil {
			t.Fatal(err)
		}
		wantEmpty(t, o.Dir)
		if report.Drill != o.Name || report.Seed != o.Seed || len(report.Verdicts) != 8 || len(report.Broken()) > 0 || report.Verdicts[0].Outcome != chaos.Held {
			t.Errorf("got %s with seed %d: %+v", report.Drill, report.Seed, report.Verdicts)
		}
		if !slices.ContainsFunc(report.Figures, func(f chaos.Figure) bool { return f.Name == "events_accepted" && f.Value > 0 }) {
			t.Errorf("no events were accepted: %+v", report.Figures)
		}
		var page bytes.Buffer
		if err := report.WriteHTML(&page); err != nil || strings.Count(page.String(), "<svg") != 5 {
			t.Errorf("%v, and a page of %d bytes", err, page.Len())
		}
	})

	t.Run("ends with its context", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		// The first line of progress comes before anything has started.
		o := chaos.DrillOptions{Name: "partition", Executable: binary, Dir: t.TempDir(), Progress: func(string) { cancel() }}
		if _, err := chaos.RunDrill(ctx, o); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want context.Canceled", err)
		}
		wantEmpty(t, o.Dir)
	})
}

func TestAWrongExecutableIsNamed(t *testing.T) {
	o := chaos.DrillOptions{Name: "partition", Executable: filepath.Join(t.TempDir(), "absent"), Dir: t.TempDir()}
	if _, err := chaos.RunDrill(t.Context(), o); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want fs.ErrNotExist", err)
	}
	o.Executable = os.Args[0]
	_, err := chaos.RunDrill(t.Context(), o)
	if err == nil || !strings.Contains(err.Error(), o.Executable) || !strings.Contains(err.Error(), "in place of the replicator binary") {
		t.Errorf("a program that names itself got %v", err)
	}
	wantEmpty(t, o.Dir)
}

func TestEveryDrillNeedsOnlyItsNameAndABinary(t *testing.T) {
	for _, d := range chaos.Drills() {
		if err := (chaos.DrillOptions{Name: d.Name, Executable: "replicator"}).Check(); err != nil || d.Summary == "" || d.For <= 0 {
			t.Errorf("%+v: %v", d, err)
		}
	}
	for _, o := range []chaos.DrillOptions{{}, {Name: "partition"}, {Name: "partition", Executable: "replicator", For: -1}} {
		if o.Check() == nil {
			t.Errorf("%+v passed the check", o)
		}
	}
}

func TestAReportSurvivesJSONAndFailsByItsComparison(t *testing.T) {
	sent := chaos.Report{
		Drill: "storm", Summary: "a < b", Seed: 3, Started: time.Unix(100, 0).UTC(), Seconds: 2,
		Verdicts:   []chaos.Verdict{{Promise: "once", Outcome: chaos.Held, Details: []string{"1 check"}}},
		Figures:    []chaos.Figure{{Name: "p99", Label: "the p99", Value: 3, Unit: "ms"}},
		Comparison: &chaos.Report{Verdicts: []chaos.Verdict{{Promise: "once", Outcome: chaos.Broken}}},
	}
	text, err := json.Marshal(sent)
	var got chaos.Report
	if err := errors.Join(err, json.Unmarshal(text, &got)); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("%v: got %+v from %s", err, got, text)
	}
	if !slices.Equal(got.Broken(), []string{"once"}) || bytes.Contains(text, []byte(`"passed":true`)) {
		t.Errorf("%v is broken in %s", got.Broken(), text)
	}
}

func TestThePackageDoesNotImportTheDaemon(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-buildvcs=false", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for path := range strings.FieldsSeq(string(out)) {
		if strings.HasPrefix(path, "replicator/internal/") && !strings.HasPrefix(path, "replicator/internal/base/") {
			t.Errorf("every user would have to compile %s", path)
		}
	}
}
