package main

import (
	"github.com/spf13/cobra"

	"github.com/penstock-dev/penstock/internal/check"
	"github.com/penstock-dev/penstock/internal/report"
)

func init() { commands = append(commands, checkCommand) }

func checkCommand() *cobra.Command {
	var output reportFlags
	cmd := &cobra.Command{
		Use:   "check FILE... | -",
		Short: "Judge manifests with the gate's rules, without a cluster",
		Long:  "Judge manifests with the gate's rules, without a cluster.\n\nExits 0 with no errors, 1 with errors (or warnings under --strict), and 2 if it could not run.",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return output.run(cmd, func() (*report.Report, error) { return check.Files(args, cmd.InOrStdin()) })
		},
	}
	output.bind(cmd.Flags())
	return cmd
}
