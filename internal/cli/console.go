package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/roomd-dev/roomd/internal/console"
	"github.com/roomd-dev/roomd/internal/dev/devweb"
	"github.com/roomd-dev/roomd/internal/devfile"
)

type consoleCommand struct{}

func (consoleCommand) Run(ctx context.Context, env *Env) error {
	if len(env.Addr) > 0 {
		return errors.New("only a dev cluster gives out links: open " + console.Path + " at a router's HTTP address, and paste an operator token")
	}
	file, err := devfile.Read(env.Dir())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, env.Timeout)
	defer cancel()
	link, err := signInLink(ctx, file, console.Path)
	switch {
	case err != nil:
		return fmt.Errorf("get a link from the cluster in %s: %w", env.Dir(), err)
	case env.JSON:
		return env.printJSON(link)
	}
	return env.printLines(link.URL)
}

// signInLink asks the first router that answers for a link to one of its pages.
func signInLink(ctx context.Context, file devfile.File, page string) (link devweb.Link, err error) {
	err = errors.New("no router is running")
	for _, router := range file.Routers {
		if link, err = devweb.NewLink(ctx, router.HTTP, file.AdminToken, page); err == nil {
			break
		}
	}
	return link, err
}
