package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/penstock-dev/penstock/internal/lib/worker"
	"github.com/penstock-dev/penstock/internal/offline/check"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/internal/offline/diff"
)

func init() { commands = append(commands, diffCommand) }

func diffCommand() *cobra.Command {
	var (
		options check.Options
		judging judgeFlags
		limits  worker.Limits
		output  string
	)
	cmd := &cobra.Command{
		Use:   "diff [PATH] --base REF",
		Short: "Show what the work tree changes in each cluster, since a Git revision",
		Long: "Render the work tree and a Git revision, and show what changes in each cluster. What would be pruned or reinstalled comes first,\n" +
			"and Secrets are masked.\n\nExits 0 whether or not anything changes, and 2 if it could not run.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			format, err := diff.Lookup(output)
			if err != nil {
				return err
			} else if options.Base == "" {
				return errors.New("--base is required; name the revision to compare with, such as origin/main")
			}
			debug.SetGCPercent(worker.CommandGCPercent)
			options.Workers, options.ControlPlane = worker.NewPool(limits), judging.plane(cmd)
			defer options.Workers.Close()
			changes, err := compare(cmd.Context(), append(args, ".")[0], options)
			if err == nil {
				_, err = io.WriteString(cmd.OutOrStdout(), format(changes))
			}
			return err
		},
	}
	bindRepository(cmd.Flags(), &options.Options, &limits)
	judging.bind(cmd.Flags(), &options)
	cmd.Flags().StringVar(&options.Base, "base", "", "the Git `REF` to compare with")
	cmd.Flags().StringVarP(&output, "output", "o", "text", "format: "+strings.Join(diff.Formats(), ", "))
	return cmd
}

// compare also judges the change, if any flag says what to judge it by.
func compare(ctx context.Context, dir string, o check.Options) ([]diff.Cluster, error) {
	policy, err := check.ReadPolicy(ctx, o.Policy)
	if err != nil {
		return nil, err
	}
	steady := o.Options
	steady.Steady = true
	head, err := clusters.Open(ctx, dir, steady, o.Workers)
	if err != nil {
		return nil, err
	}
	old, err := head.At(ctx, o.Base)
	if err != nil {
		return nil, err
	}
	before, beforeErr := old.Clusters(ctx)
	after, afterErr := head.Clusters(ctx)
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return nil, err
	}
	changes := diff.Compare(before, after, policy)
	isJudged := policy != nil || o.ControlPlane != nil || len(o.Rules)+len(o.Schemas)+len(o.CRDs) > 0
	if !isJudged {
		return changes, nil
	}
	verdict, err := check.Run(ctx, []string{dir}, nil, o)
	if err != nil {
		return nil, err
	}
	return diff.WithFindings(changes, verdict.Findings), nil
}
