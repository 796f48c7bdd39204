package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"replicator/client"
	"replicator/internal/base/wire"
)

func newConsumers() *cobra.Command {
	cmd := &cobra.Command{Use: "consumers [STREAM]", Short: "List the consumers and groups, and how long their events have waited", Args: cobra.MaximumNArgs(1)}
	remote := addRemoteFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withClient(cmd, remote, func(c *client.Client) error {
			return listing[client.Queue]{
				header: []string{"STREAM", "KIND", "NAME", "REGION", "FILTER", "IN QUEUE"},
				none:   "No consumers or groups.",
				row: func(q client.Queue) []string {
					name, _, _ := strings.Cut(q.Name, "@")
					return []string{q.Stream, q.Kind, name, cmp.Or(q.Region, "-"), cmp.Or(q.Filter, "-"), formatSeconds(q.TimeInQueueSeconds)}
				},
				page: func(ctx context.Context, page string, limit int) ([]client.Queue, string, error) {
					got, err := c.Queues(ctx, client.QueuesQuery{Stream: cmp.Or(args...), Page: page, Limit: limit})
					return slices.DeleteFunc(got.Queues, func(q client.Queue) bool { return q.Kind != wire.QueueConsumer && q.Kind != wire.QueueGroup }), got.Next, err
				},
			}.print(cmd, 0, remote.json)
		})
	}
	return cmd
}
