package drill

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/internal/base/alarm"
)

var corruption = Drill{
	Name: "corruption", For: 3 * time.Second,
	Summary: "One bit flips in a node's journal. The node must stop and name the place, and rejoin on an empty disk.",
	script: func(ctx context.Context, r *run) error {
		n := r.anyNode(r.Nodes)
		away := r.beginAbsence(n.Name+" is down, with a damaged journal", n)
		if err := n.Stop(ctx); err != nil {
			return err
		}
		path, intact, err := r.flipBit(n)
		if err != nil {
			return err
		}
		if err := r.expectStop(ctx, n, filepath.Base(path), "offset"); err != nil {
			return err
		}
		if left, err := os.ReadFile(path); err != nil || len(left) < len(intact) {
			return violation{checker.Durable, errors.Join(fmt.Errorf("%s cut its damaged journal from %d bytes to %d", n.Name, len(intact), len(left)), err)}
		}
		if err := sustain(ctx, r.For, alarm.LinkDown, r.Peers(n)...); err != nil {
			return err
		}
		r.judge.DiskLost(n.Region)
		if err := r.wipe(ctx, n); err != nil {
			return err
		}
		if err := r.rejoin(ctx, n); err != nil {
			return err
		}
		return away.end(ctx)
	},
}

// flipBit damages the first half of n's oldest segment, so that it cannot pass for a torn tail.
func (r *run) flipBit(n *fleet.Node) (path string, intact []byte, err error) {
	files, err := os.ReadDir(filepath.Join(n.DataDir, "journal"))
	for _, file := range files {
		if path == "" && filepath.Ext(file.Name()) == ".log" {
			path = filepath.Join(n.DataDir, "journal", file.Name())
			intact, err = os.ReadFile(path)
		}
	}
	if err != nil || path == "" {
		return "", nil, errors.Join(fmt.Errorf("%s has no journal to damage", n.Name), err)
	}
	written := float64(len(bytes.TrimRight(intact, "\x00")))
	damaged, offset := bytes.Clone(intact), int(written*(0.1+0.4*r.rand.Float64()))
	damaged[offset] ^= 1 << r.rand.IntN(8)
	r.note("one bit flips at offset %d of %s", offset, filepath.Base(path))
	return path, intact, os.WriteFile(path, damaged, 0o600)
}

// expectStop starts n, which must stop by itself with status 1 and all of words.
func (r *run) expectStop(ctx context.Context, n *fleet.Node, words ...string) error {
	if err := n.Start(ctx); err != nil && n.Exited() == nil {
		return err
	}
	err := expect(ctx, checker.Loud, func() error {
		if n.Exited() == nil {
			return fmt.Errorf("%s still runs", n.Name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	exit := n.Exited()
	r.note("%v", exit)
	r.judge.Stopped(n.Region, exit.Output)
	for _, word := range words {
		if exit.Status != 1 || !strings.Contains(exit.Output, word) {
			r.judge.Report(checker.Loud, "%v; status 1 and %q were expected", exit, word)
		}
	}
	return nil
}
