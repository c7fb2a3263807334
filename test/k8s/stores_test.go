//go:build tools

package k8s

import (
	"flag"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server" //nolint:depguard // the manifests' configuration goes through NATS's own parser
	"go.etcd.io/etcd/server/v3/embed"          //nolint:depguard // and their arguments through etcd's own flags
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/test/cluster"
)

func etcdConfig(t *testing.T, p *pod) *embed.Config {
	config := embed.NewConfig()
	flags := flag.NewFlagSet("etcd", flag.ContinueOnError)
	config.AddFlags(flags)
	cluster.Check(t, flags.Parse(p.args))
	// etcd's main copies these from its flags by hand, too.
	for name, field := range map[string]*[]url.URL{
		"listen-client-urls": &config.ListenClientUrls, "advertise-client-urls": &config.AdvertiseClientUrls,
		"listen-peer-urls": &config.ListenPeerUrls, "initial-advertise-peer-urls": &config.AdvertisePeerUrls,
		"listen-metrics-urls": &config.ListenMetricsUrls, "listen-client-http-urls": &config.ListenClientHttpUrls,
	} {
		parsed := cluster.Must(url.Parse(flagValue(p.args, name)))(t)
		cluster.Must(embedded.Loopback(parsed.Host))(t)
		*field = []url.URL{*parsed}
	}
	if name := flagValue(p.args, "peer-cert-allowed-cn"); name != "" {
		config.PeerTLSInfo.AllowedCNs = []string{name}
	}
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	cluster.Check(t, config.Validate())
	return config
}

func natsOptions(t *testing.T, p *pod) *server.Options {
	for name, value := range p.env {
		t.Setenv(name, value)
	}
	options := cluster.Must(server.ConfigureOptions(flag.NewFlagSet("nats", flag.ContinueOnError), p.args, nil, nil, nil))(t)
	for _, host := range []string{options.Host, options.HTTPHost, options.Cluster.Host} {
		cluster.Must(embedded.Loopback(host + ":0"))(t)
	}
	options.NoSigs = true
	return options
}

func startEtcd(t *testing.T, p *pod) (stop func()) {
	config := etcdConfig(t, p)
	served := make(chan *grpc.Server, 1)
	config.ServiceRegister = func(s *grpc.Server) { served <- s }
	etcd := cluster.Must(embed.StartEtcd(config))(t)
	stop = sync.OnceFunc(func() {
		// Close alone would wait for open watches, and try to hand over the lead.
		if len(served) > 0 {
			(<-served).Stop()
		}
		etcd.Server.HardStop()
		etcd.Close()
	})
	t.Cleanup(stop)
	return stop
}

func startNATS(t *testing.T, p *pod) (stop func()) {
	nats := cluster.Must(server.NewServer(natsOptions(t, p)))(t)
	nats.Start()
	stop = sync.OnceFunc(func() {
		nats.Shutdown()
		nats.WaitForShutdown()
	})
	t.Cleanup(stop)
	return stop
}

// onVolume reports whether a path is in one of the pod's mounts.
func (p *pod) onVolume(path string) bool {
	for _, folder := range p.mounts {
		if strings.HasPrefix(path, folder) {
			return true
		}
	}
	return false
}

func TestStoresHaveTheSettingsThatThePromisesAssume(t *testing.T) {
	m := render(t, "complete")
	n := newNode(t)
	for _, p := range n.pods(m, "etcd") {
		c := etcdConfig(t, p)
		if c.AutoCompactionMode != embed.CompactorModePeriodic || c.AutoCompactionRetention != "10m" || !p.onVolume(c.Dir) {
			t.Errorf("%s: compaction %q of %q, data in %q", p.name, c.AutoCompactionMode, c.AutoCompactionRetention, c.Dir)
		}
	}
	for _, p := range n.pods(m, "nats") {
		o := natsOptions(t, p)
		if o.MaxPayload != 8<<20 || !o.SyncAlways || o.ServerName != p.name || !p.onVolume(o.StoreDir) {
			t.Errorf("%s: payload %d, sync always %t, name %q, data in %q", p.name, o.MaxPayload, o.SyncAlways, o.ServerName, o.StoreDir)
		}
	}
}
