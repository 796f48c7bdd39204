package bench

import (
	"context"
	"fmt"
	"time"
)

// variant is one side of a comparison of the product with itself.
type variant struct {
	name string
	opts Options
	runs []Figures
}

// compareTLS alternates runs with and without TLS and tokens.
func compareTLS(ctx context.Context, w workload, o Options, dir string) (_ Report, err error) {
	secure := o
	secure.secrets, err = newSecrets()
	if err != nil {
		return Report{}, err
	}
	return alternate(ctx, w, dir, variant{name: "tls", opts: secure}, variant{name: "plain", opts: o})
}

// compareDistance alternates runs with and without a delay. Both pass the proxy,
// so that the CPU which it takes from the regions does not count as distance.
func compareDistance(ctx context.Context, w workload, o Options, dir string) (Report, error) {
	far, near := o, o
	far.delay, near.delay = new(o.RoundTrip/2), new(time.Duration)
	return alternate(ctx, w, dir, variant{name: "far", opts: far}, variant{name: "near", opts: near})
}

// compareViews alternates runs with and without suspend_after, in which everyone stays present.
func compareViews(ctx context.Context, w workload, o Options, dir string) (Report, error) {
	without := o
	without.SuspendAfter = 0
	return alternate(ctx, w, dir, variant{name: "views", opts: o}, variant{name: "never", opts: without})
}

// alternate has the two take turns at going first. Only the subject is profiled.
func alternate(ctx context.Context, w workload, dir string, subject, baseline variant) (Report, error) {
	o, both := subject.opts, [2]*variant{&subject, &baseline}
	baseline.opts.Profile = ""
	for run := 1; run <= o.Runs; run++ {
		for i := range both {
			v := both[(run+i)%len(both)]
			figures, err := runOnce(ctx, w, v.opts, dir)
			if err != nil {
				return Report{}, fmt.Errorf("%s run %d: %w", v.name, run, err)
			}
			v.runs = append(v.runs, figures)
			fmt.Fprintf(o.Progress, "run %d of %d: %-5s %s %s\n", run, o.Runs, v.name, w.headline, format(figures[w.headline]))
		}
	}
	return newReport(o, subject.runs, baseline.runs), nil
}
