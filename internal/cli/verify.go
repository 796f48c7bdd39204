package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"replicator/client"
)

const (
	verifyPoll = 25 * time.Millisecond
	// maxSightings bounds the digests remembered during a long wait.
	maxSightings = 100_000
)

// verdict is what verify prints.
type verdict struct {
	// Result is "equal", "different" or "unknown".
	Result  string     `json:"result"`
	Regions []sighting `json:"regions"`
	// Unchecked names the members that no server stood for.
	Unchecked []string `json:"unchecked"`
}

type sighting struct {
	Server string `json:"server"`
	Region string `json:"region"`
	client.Digest
	Error string `json:"error,omitempty"`
}

func newVerify() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that the regions have settled the same events",
		Long: "Compare the digests of all the servers at an equal number of settled events, waiting for any that is behind.\n" +
			"Exit with 1 if they differ or cannot be compared.",
		Example: "  replicator verify --server 127.0.0.1:7100,127.0.0.1:7101,127.0.0.1:7102",
		Args:    cobra.NoArgs,
	}
	remote, timeout := addRemoteFlags(cmd), durationFlag(10*time.Second)
	cmd.Flags().Var(&timeout, "timeout", "how long to wait for a region that is behind")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		v := verdict{Result: "unknown", Unchecked: []string{}}
		var clients []*client.Client
		for _, server := range remote.servers() {
			c, err := remote.clientOf([]string{server}, client.WithRetryFor(0))
			if err != nil {
				return err
			}
			defer c.Close()
			clients, v.Regions = append(clients, c), append(v.Regions, sighting{Server: server})
		}
		if len(clients) == 0 {
			return usagef("--server is empty; list the URL of each region")
		}
		err := v.identify(cmd.Context(), clients)
		if err == nil {
			err = v.compare(cmd.Context(), clients, time.Now().Add(time.Duration(timeout)))
		}
		if remote.json {
			return errors.Join(err, printJSON(cmd.OutOrStdout(), v))
		}
		return errors.Join(err, v.print(cmd))
	}
	return cmd
}

// identify makes sure that the servers stand for more than one region, since
// a region always agrees with itself.
func (v *verdict) identify(ctx context.Context, clients []*client.Client) error {
	members := make([][]string, len(clients))
	err := v.ask(clients, func(i int, c *client.Client) error {
		status, err := c.Status(ctx)
		if err == nil {
			v.Regions[i].Region, members[i] = status.Region, slices.Sorted(slices.Values(status.Members))
			v.Regions[i].Digest, err = c.Digest(ctx)
		}
		return err
	})
	if err != nil {
		return err
	}
	for i, r := range v.Regions {
		if !slices.Equal(members[i], members[0]) {
			return fmt.Errorf("%s and %s name different members; list the servers of one mesh", v.Regions[0].Server, r.Server)
		}
	}
	for _, member := range members[0] {
		if !slices.ContainsFunc(v.Regions, func(s sighting) bool { return s.Region == member }) {
			v.Unchecked = append(v.Unchecked, member)
		}
	}
	if len(v.Unchecked) > 0 && len(v.Unchecked) == len(members[0])-1 {
		return fmt.Errorf("there is nothing to compare %s with; add %s to --server", v.Regions[0].Region, strings.Join(v.Unchecked, " and "))
	}
	return nil
}

// compare polls until every server has been seen at one same count of events.
// They need not be there at the same moment, so traffic can go on.
func (v *verdict) compare(ctx context.Context, clients []*client.Client, deadline time.Time) error {
	seen := map[uint64]map[int]sighting{}
	for {
		for i, now := range v.Regions {
			if seen[now.Events] == nil {
				seen[now.Events] = map[int]sighting{}
			}
			for j, other := range seen[now.Events] {
				if other.Digest != now.Digest {
					v.Result, v.Regions[j] = "different", other
					return fmt.Errorf("%s and %s have different digests after the same %d events; run status on each to see where they part", other.Region, now.Region, now.Events)
				}
			}
			seen[now.Events][i] = now
		}
		for _, now := range v.Regions {
			if all := seen[now.Events]; len(all) == len(clients) {
				v.Result = "equal"
				for i := range clients {
					v.Regions[i] = all[i]
				}
				return nil
			}
		}
		if time.Now().After(deadline) {
			return errors.New("the regions were never seen at the same number of settled events, so they cannot be compared; check status, or raise --timeout")
		}
		if len(seen) > maxSightings {
			clear(seen)
		}
		select {
		case <-time.After(verifyPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
		err := v.ask(clients, func(i int, c *client.Client) (err error) {
			v.Regions[i].Digest, err = c.Digest(ctx)
			return err
		})
		if err != nil {
			return err
		}
	}
}

// ask runs f for every server at once.
func (v *verdict) ask(clients []*client.Client, f func(int, *client.Client) error) error {
	errs := make([]error, len(clients))
	var wg sync.WaitGroup
	for i, c := range clients {
		wg.Go(func() {
			if errs[i] = f(i, c); errs[i] != nil {
				v.Regions[i].Error = errs[i].Error()
			}
		})
	}
	wg.Wait()
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("the regions cannot be compared: %w", err)
	}
	return nil
}

func (v *verdict) print(cmd *cobra.Command) error {
	rows := [][]string{{"SERVER", "REGION", "EVENTS", "DIGEST"}}
	for _, r := range v.Regions {
		if r.Error != "" {
			rows = append(rows, []string{r.Server, "-", "-", "no answer"})
		} else {
			rows = append(rows, []string{r.Server, r.Region, fmt.Sprint(r.Events), r.Digest.Digest})
		}
	}
	if v.Result == "equal" {
		rows = append(rows, nil, []string{fmt.Sprintf("The digests are equal after %d settled events.", v.Regions[0].Events)})
		if len(v.Unchecked) > 0 {
			rows = append(rows, []string{"Not checked, since --server lacks them: " + strings.Join(v.Unchecked, ", ")})
		}
	}
	return printTable(cmd.OutOrStdout(), rows)
}
