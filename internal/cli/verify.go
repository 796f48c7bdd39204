package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"replicator/client"
)

// verdict is what verify prints.
type verdict struct {
	// Result is "equal", "different" or "unknown".
	Result  string          `json:"result"`
	Regions []serverDigests `json:"regions"`
	// Unchecked names the members for which no server was given.
	Unchecked []string `json:"unchecked"`
	// Away names the members that any server settles without.
	Away []string `json:"away,omitempty"`
}

// serverDigests is what one server last reported.
type serverDigests struct {
	Server string `json:"server"`
	Region string `json:"region"`
	client.Digest
	// Derived holds the digest of each derived stream that has events.
	Derived map[string]client.Digest `json:"derived,omitempty"`
	Error   string                   `json:"error,omitempty"`
}

func newVerify() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that the regions have settled the same events",
		Long: "Compare the digests of all the servers at an equal number of settled events, waiting for any that is behind,\n" +
			"and those of each derived stream in the same way.\n" +
			"Exit with 1 if they differ or cannot be compared.",
		Example: "  replicator verify --server 127.0.0.1:7100,127.0.0.1:7101,127.0.0.1:7102",
		Args:    cobra.NoArgs,
	}
	remote := addRemoteFlags(cmd)
	timeout := durationFlag(10 * time.Second)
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
			clients = append(clients, c)
			v.Regions = append(v.Regions, serverDigests{Server: server})
		}
		if len(clients) == 0 {
			return usagef("--server is empty; list the URL of each region")
		}
		err := v.identify(cmd.Context(), clients)
		if err == nil {
			err = v.compare(cmd.Context(), clients, time.Now().Add(time.Duration(timeout)))
		}
		if err != nil && v.Result == "unknown" && len(v.Away) > 0 {
			err = fmt.Errorf("%w; settling goes on without %s, so to compare the others, list only those in --server", err, strings.Join(v.Away, ", "))
		}
		if remote.json {
			return errors.Join(err, printJSON(cmd.OutOrStdout(), v))
		}
		return errors.Join(err, v.print(cmd))
	}
	return cmd
}

// identify makes sure that the servers belong to more than one region, since
// a region always agrees with itself.
func (v *verdict) identify(ctx context.Context, clients []*client.Client) error {
	members, away := make([][]string, len(clients)), make([][]string, len(clients))
	err := v.askAll(clients, func(i int, c *client.Client) error {
		status, err := c.Status(ctx)
		if err == nil {
			v.Regions[i].Region = status.Region
			members[i], away[i] = slices.Sorted(slices.Values(status.Members)), status.Away
		}
		return err
	})
	v.Away = slices.Compact(slices.Sorted(slices.Values(slices.Concat(away...))))
	if err != nil {
		return err
	}
	for i, r := range v.Regions {
		if !slices.Equal(members[i], members[0]) {
			return fmt.Errorf("%s and %s name different members; list the servers of one mesh", v.Regions[0].Server, r.Server)
		}
	}
	for _, member := range members[0] {
		if !slices.ContainsFunc(v.Regions, func(s serverDigests) bool { return s.Region == member }) {
			v.Unchecked = append(v.Unchecked, member)
		}
	}
	if len(v.Unchecked) > 0 && len(v.Unchecked) == len(members[0])-1 {
		return fmt.Errorf("there is nothing to compare %s with; add %s to --server", v.Regions[0].Region, strings.Join(v.Unchecked, " and "))
	}
	return nil
}

// askAll runs f for every server at once.
func (v *verdict) askAll(clients []*client.Client, f func(int, *client.Client) error) error {
	errs := make([]error, len(clients))
	var wg sync.WaitGroup
	for i, c := range clients {
		wg.Go(func() {
			errs[i] = f(i, c)
			if errs[i] != nil {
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
			for _, name := range slices.Sorted(maps.Keys(r.Derived)) {
				rows = append(rows, []string{"", "  " + name, fmt.Sprint(r.Derived[name].Events), r.Derived[name].Digest})
			}
		}
	}
	if v.Result == "equal" {
		rows = append(rows, nil, []string{fmt.Sprintf("The digests are equal after %d settled events.", v.Regions[0].Events)})
		if len(v.Unchecked) > 0 {
			rows = append(rows, []string{"Not checked, since --server lacks them: " + strings.Join(v.Unchecked, ", ")})
		}
		if len(v.Away) > 0 {
			rows = append(rows, []string{"Away, with events that may have yet to settle: " + strings.Join(v.Away, ", ")})
		}
	}
	return printTable(cmd.OutOrStdout(), rows)
}
