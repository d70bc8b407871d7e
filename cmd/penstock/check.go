package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/penstock-dev/penstock/internal/check"
	"github.com/penstock-dev/penstock/internal/report"
)

func init() { commands = append(commands, checkCommand) }

func checkCommand() *cobra.Command {
	var (
		output string
		strict bool
	)
	cmd := &cobra.Command{
		Use:   "check FILE... | -",
		Short: "Judge manifests with the gate's rules, without a cluster",
		Long:  "Judge manifests with the gate's rules, without a cluster.\n\nExits 0 with no errors, 1 with errors (or warnings under --strict), and 2 if it could not run.",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			format, err := report.Lookup(output)
			if err != nil {
				return err
			}
			result, err := check.Files(args, cmd.InOrStdin())
			if err != nil {
				return err
			}
			if err := format(cmd.OutOrStdout(), result); err != nil {
				return err
			}
			if result.Summary.Errors > 0 || strict && result.Summary.Warnings > 0 {
				return errFindings
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "text", "format: "+strings.Join(report.Formats(), ", "))
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return cmd
}
