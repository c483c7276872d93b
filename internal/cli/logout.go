package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) logoutCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "logout SERVER", Short: "Forget a server's tokens and login settings"}
	return a.accountCommand(cmd, func(ctx context.Context, t target, acct *account) error {
		if err := acct.logOut(ctx); err != nil {
			return err
		}
		a.screen.show("No login to " + t.label + " is stored now.")
		return nil
	})
}
