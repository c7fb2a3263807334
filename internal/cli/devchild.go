package cli

import (
	"context"
	"os"

	"github.com/roomd-dev/roomd/games"
	"github.com/roomd-dev/roomd/internal/daemon/hostd"
	"github.com/roomd-dev/roomd/internal/daemon/routerd"
)

// The children of `roomd dev` take all of their settings from ROOMD_ variables,
// and report their own failures, exactly as cmd/router and cmd/hostagent do.
type (
	devRouterCommand struct{}
	devHostCommand   struct{}
)

func (devRouterCommand) Run(ctx context.Context) error {
	os.Exit(routerd.MainDev(ctx))
	return nil
}

func (devHostCommand) Run(ctx context.Context) error {
	os.Exit(hostd.Main(ctx, nil, games.All()))
	return nil
}
