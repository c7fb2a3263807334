package local

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/process"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const hostsListedTimeout = 30 * time.Second

var errDiedAtOnce = errors.New("a router or host died as soon as it was ready")

func (c *Cluster) awaitHostsListed(ctx context.Context) error {
	c.mu.Lock()
	routers, hosts := up(c.routers.children), up(c.hosts.children)
	c.mu.Unlock()
	if len(routers) < c.config.Routers || len(hosts) < c.config.Hosts {
		return fmt.Errorf("start the cluster: %w", errDiedAtOnce)
	}
	return c.awaitListed(ctx, routers, hosts)
}

// deployGame deploys the TypeScript game, if there is one, and waits until every router knows its room types.
func (c *Cluster) deployGame(ctx context.Context) error {
	if c.config.Game == nil {
		return nil
	}
	if c.machine != nil {
		// Of machines that start together one deploys, and the others find its build.
		unlock, err := c.machine.Shared().Lock(ctx, "deploy")
		if err != nil {
			return err
		}
		defer unlock()
	}
	types, err := c.config.Game.Deploy(ctx, c.File(), c.console.logf)
	if err != nil {
		return err
	}
	c.mu.Lock()
	routers, hosts := up(c.routers.children), up(c.hosts.children)
	c.mu.Unlock()
	for i := range hosts {
		hosts[i].Types = types
	}
	return c.awaitListed(ctx, routers, hosts)
}

func (c *Cluster) awaitListed(ctx context.Context, routers, hosts []process.Info) error {
	ctx, cancel := context.WithTimeout(ctx, hostsListedTimeout)
	defer cancel()
	file := c.File()
	for _, router := range routers {
		if err := AwaitHosts(ctx, dialable(router.GRPC), file.TLS(), file.AdminToken, hosts); err != nil {
			return fmt.Errorf("wait for %s to see every host: %w", router.Name, err)
		}
	}
	return nil
}

// AwaitHosts waits until the router at addr would place rooms on each of the
// hosts, and knows their room types. The token is an operator's, and config is nil for plain text.
func AwaitHosts(ctx context.Context, addr string, config *tls.Config, token string, hosts []process.Info) error {
	conn, err := grpc.NewClient(addr, grpc.WithTransportCredentials(secure.Transport(config)), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx = auth.WithToken(ctx, token)
	var cause error
	return retry(ctx, func() error {
		// A call that the deadline cuts off has a less useful error than the one before it.
		if err := seesHosts(ctx, roomdv1.NewOperatorServiceClient(conn), hosts); err == nil || cause == nil || ctx.Err() == nil {
			cause = err
		}
		return cause
	})
}

func seesHosts(ctx context.Context, operator roomdv1.OperatorServiceClient, hosts []process.Info) error {
	listed, err := operator.ListHosts(ctx, &roomdv1.ListHostsRequest{})
	if err != nil {
		return err
	}
	declared, err := operator.ListRoomTypes(ctx, &roomdv1.ListRoomTypesRequest{})
	if err != nil {
		return err
	}
	for _, host := range hosts {
		// The id tells this process from an earlier one of the same name.
		if !slices.ContainsFunc(listed.GetHosts(), func(h *roomdv1.Host) bool {
			return h.GetName() == host.Name && int(h.GetPid()) == host.PID && h.GetState() == roomdv1.HostState_HOST_STATE_READY
		}) {
			return fmt.Errorf("%s (pid %d) is not listed as ready", host.Name, host.PID)
		}
		for _, name := range host.Types {
			if !slices.ContainsFunc(declared.GetTypes(), func(t *roomdv1.DeclaredRoomType) bool { return t.GetType().GetName() == name }) {
				return fmt.Errorf("room type %q of %s is not listed", name, host.Name)
			}
		}
	}
	return nil
}
