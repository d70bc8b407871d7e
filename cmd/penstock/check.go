package main

import (
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/penstock-dev/penstock/internal/lib/worker"
	"github.com/penstock-dev/penstock/internal/offline/check"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/internal/report"
)

func init() { commands = append(commands, checkCommand) }

// bindRepository adds the flags of the commands that render a repository.
func bindRepository(flags *pflag.FlagSet, o *clusters.Options, limits *worker.Limits) {
	cache, err := os.UserCacheDir()
	if err == nil {
		cache = filepath.Join(cache, "penstock")
	}
	flags.StringVar(&o.SourceRoot, "source-root", "", "the `DIR` that spec.path starts from (default: worked out, usually the top of the Git work tree)")
	flags.StringToStringVar(&o.Sources, "source", nil, "where another source is checked out, as `NS/NAME=DIR`; may be repeated")
	flags.BoolVar(&o.Fetch, "fetch", false, "use the network for charts, other repositories and remote bases")
	flags.StringVar(&o.CacheDir, "cache-dir", cache, "the `DIR` that keeps fetched charts and schemas")
	flags.BoolVar(&o.Credentials, "credentials", false, "let --fetch use your own Docker, Helm and Git logins")
	flags.Var(&o.Kubernetes, "kubernetes-version", "the clusters' Kubernetes `VERSION`, for removed APIs and for charts")
	limits.Memory, limits.Retries, limits.GCPercent = worker.DefaultMemory, worker.CommandRetries, worker.CommandGCPercent
	flags.Var((*byteSize)(&limits.Memory), "render-memory", "most memory for all renders under way")
	flags.DurationVar(&limits.Timeout, "render-timeout", worker.DefaultTimeout, "most time for one render")
}

func checkCommand() *cobra.Command {
	var (
		output  reportFlags
		cluster clusterFlags
		options check.Options
		limits  worker.Limits
		server  bool
		judging judgeFlags
	)
	cmd := &cobra.Command{
		Use:   "check [PATH... | -]",
		Short: "Render a GitOps repository and judge it with the gate's rules, without a cluster",
		Long: "Given a directory (by default the current one), find its clusters' entry points, render each as Flux would, and judge every object.\n" +
			"Given files, or - for standard input, judge their objects together.\n\n" + exitCodes,
		RunE: func(cmd *cobra.Command, args []string) error {
			debug.SetGCPercent(worker.CommandGCPercent)
			if len(args) == 0 {
				args = []string{"."}
			}
			return output.run(cmd, func() (*report.Report, error) {
				if server {
					client, err := cluster.client(cmd.Context())
					if err != nil {
						return nil, err
					}
					options.Server = &client
				}
				options.Workers, options.ControlPlane = worker.NewPool(limits), judging.plane(cmd)
				defer options.Workers.Close()
				return check.Run(cmd.Context(), args, cmd.InOrStdin(), options)
			})
		},
	}
	output.bind(cmd.Flags())
	cluster.bind(cmd.Flags())
	bindRepository(cmd.Flags(), &options.Options, &limits)
	judging.bind(cmd.Flags(), &options)
	cmd.Flags().StringVar(&options.Base, "base", "", "report only what is new since this Git `REF`")
	cmd.Flags().BoolVar(&server, "server", false, "also send every object to the cluster as a dry run")
	return cmd
}
