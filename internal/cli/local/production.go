package local

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strings"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/acme"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/cli/peers"
)

// Production is what the cluster of `roomd serve` has beyond a dev cluster.
type Production struct {
	// Domain is the name that players dial, or "".
	Domain string
	// At most one of these says where TLS comes from. TLSDir is absolute.
	ACME     *acme.Options
	TLSDir   string
	TLSProxy bool
	// Peers, if set, makes this one of three machines.
	Peers *peers.Config
	// Metrics is an address at which to serve the metrics of every child, or "".
	Metrics string
	// RouterArgs are further flags. Unlike a variable, a flag may be empty.
	RouterArgs []string
	// RouterEnv and HostEnv hold further settings, as NAME=VALUE.
	RouterEnv, HostEnv []string
}

// SecretVariable may hold the secret of Production.Peers. No child inherits it.
const SecretVariable = "ROOMD_SECRET"

// ServePath names a file of a data folder that only `roomd serve` uses.
func ServePath(dir, name string) string { return filepath.Join(dir, "serve", name) }

// pin is the function pin for a router that other machines may reach.
func (p *Production) pin(flag, addr string) (string, error) {
	host, port, err := net.SplitHostPort(addr)
	switch {
	case err != nil:
		return "", fmt.Errorf("%s %q is not an address: write HOST:PORT, or :PORT for every interface", flag, addr)
	case !secure.IsLoopback(host) && p.ACME == nil && p.TLSDir == "" && !p.TLSProxy:
		return "", fmt.Errorf("%s %s is beyond loopback, and has no TLS: give --domain for a certificate, --tls-dir if you have one, or --tls-proxy if a proxy ends TLS", flag, addr)
	case port == "0":
		return embedded.FreeAddr(host)
	}
	return addr, nil
}

// url is where players find the router that listens on addr.
func (p *Production) url(addr string) string {
	host, port, _ := net.SplitHostPort(dialable(addr))
	switch {
	case p.TLSProxy && p.Domain != "":
		return "https://" + p.Domain
	case p.TLSDir == "":
		return "http://" + net.JoinHostPort(host, port)
	}
	return "https://" + strings.TrimSuffix(net.JoinHostPort(cmp.Or(p.Domain, host), port), ":443")
}

// dialable is a listener's address as this machine dials it.
func dialable(addr string) string {
	if host, port, err := net.SplitHostPort(addr); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return addr
}

// startProduction serves the metrics, and sets about getting a certificate.
func (c *Cluster) startProduction() (err error) {
	p := c.config.Production
	if p == nil {
		return nil
	}
	if p.Metrics != "" {
		if err := c.serveMetrics(p.Metrics); err != nil {
			return err
		}
	}
	if p.ACME == nil {
		return nil
	}
	p.TLSDir = ServePath(c.folder.dir, "tls")
	c.keeper, err = acme.New(*p.ACME, acme.Site{
		Domain: p.Domain, URL: p.url(c.config.HTTP), Storage: c.acmeStorage(), TLSDir: p.TLSDir, Logf: c.Logf,
		Shared: p.Peers != nil,
	})
	if err != nil {
		return err
	}
	c.upkeep.Go(c.keeper.Run)
	return nil
}

func (c *Cluster) acmeStorage() string { return ServePath(c.folder.dir, "acme") }

// awaitCertificate follows the stores, in which three machines keep theirs.
func (c *Cluster) awaitCertificate(ctx context.Context) error {
	if c.keeper == nil {
		return nil
	}
	if c.machine != nil {
		c.keeper.Share(c.machine.Shared())
	}
	return c.keeper.Await(ctx)
}
