package main

import (
	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/settings"
)

// An action is the body of a command that talks to the services, through a client or an operator.
type action[Connection any] func(c *cobra.Command, through Connection, args []string) error

// withClient connects a command to the bus and to the store.
func withClient(s *settings.Connection, do action[*client.Client]) func(*cobra.Command, []string) error {
	return func(c *cobra.Command, args []string) error {
		system, err := client.Connect(c.Context(), *s)
		if err != nil {
			return err
		}
		defer system.Close()
		system.Progress = c.ErrOrStderr()
		return do(c, system, args)
	}
}

// withOperator connects a command that must work whatever has become of the store.
func withOperator(s *settings.Connection, do action[*client.Operator]) func(*cobra.Command, []string) error {
	return func(c *cobra.Command, args []string) error {
		operator, err := client.ConnectOperator(c.Context(), s.Bus)
		if err != nil {
			return err
		}
		defer operator.Close()
		return do(c, operator, args)
	}
}
