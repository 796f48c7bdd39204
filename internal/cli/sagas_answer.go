package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"replicator/client"
	"replicator/internal/rules"
)

// answerSource is the source of answers given by hand, which distinguishes them from those of workers.
const answerSource = "replicator/answer"

func newSagasAnswer() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "answer NAME ID TYPE",
		Short: "Answer an instance's command, as a worker would",
		Long: "Answer the latest command or compensation of a type. TYPE is that type plus .done or .failed.\n" +
			"Answer .failed only if the command had no effect, since it will not be undone.",
		Example: `  replicator sagas answer checkout o-1 payment.charge.done --data '{"receipt": "r-7"}'`,
		Args:    cobra.ExactArgs(3),
	}
	remote := addRemoteFlags(cmd)
	data := cmd.Flags().String("data", "", "the answer's data, in `JSON`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := sagaInstance(cmd, args[:2]); err != nil {
			return err
		}
		outcome := path.Ext(args[2])
		switch {
		case outcome != ".done" && outcome != ".failed":
			return usagef("the answer's type is %q; it must be a command's type plus .done or .failed", args[2])
		case cmd.Flags().Changed("data") && !json.Valid([]byte(*data)):
			return usagef("--data is not JSON; put it in single quotes")
		}
		return withClient(cmd, remote, func(c *client.Client) error {
			stream, id, err := latestCommand(cmd.Context(), c, args[0], args[1], strings.TrimSuffix(args[2], outcome))
			if err != nil {
				return err
			}
			answer := map[string]any{"specversion": "1.0", "id": id + outcome, "source": answerSource, "type": args[2], "subject": args[1], "causationid": id}
			if *data != "" {
				answer["data"] = json.RawMessage(*data)
			}
			text, err := json.Marshal(answer)
			if err != nil {
				return err
			}
			receipt, err := c.Publish(cmd.Context(), stream, []json.RawMessage{text})
			switch {
			case err != nil:
				return err
			case remote.json:
				return printJSON(cmd.OutOrStdout(), receipt)
			case receipt.Duplicates > 0:
				return printLines(cmd.OutOrStdout(), "That answer was given before, and the first stands.")
			}
			return printLines(cmd.OutOrStdout(), "The answer is stored in "+stream+"; `sagas show` says what came of it.")
		})
	}
	return cmd
}

// latestCommand finds the last command or compensation of a type that an instance has sent.
func latestCommand(ctx context.Context, c *client.Client, name, instance, commandType string) (stream, id string, err error) {
	s, err := c.Saga(ctx, name, instance)
	if err != nil {
		return "", "", err
	}
	inForce, err := c.Rules(ctx)
	if err != nil {
		return "", "", err
	}
	r, err := rules.Parse("the rules in force", inForce.Document, rules.Options{InForce: true})
	if err != nil {
		return "", "", err
	}
	rule := r.Sagas[name]
	if rule == nil {
		return "", "", fmt.Errorf("the rules no longer have the saga %s, which would name the stream; publish the answer as a worker does", name)
	}
	var sent []string
	for _, e := range slices.Backward(s.Timeline) {
		for _, step := range rule.Steps {
			if step.Name != e.Step || e.Type != step.Command && e.Type != step.Compensation {
				continue
			}
			if e.Type == commandType {
				return step.Stream, e.ID, nil
			}
			sent = append(sent, e.Type)
		}
	}
	if len(sent) == 0 {
		return "", "", fmt.Errorf("%s %s has sent no command of the rules in force yet", name, instance)
	}
	return "", "", fmt.Errorf("%s %s has sent no %s; the last that it sent is %s", name, instance, commandType, sent[0])
}
