//go:build tools

package k8s

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/test/cluster"
	testprobe "github.com/roomd-dev/roomd/test/probe"
)

// tls is what the holder of a secret dials with.
func (n *node) tls(secret string) *tls.Config {
	return cluster.Must(secure.Open(folderOf(n.secrets, secret), secure.Store))(n.t).Client()
}

func etcdClient(t *testing.T, p *pod, config *tls.Config) *clientv3.Client {
	etcd := cluster.Must(clientv3.New(clientv3.Config{Endpoints: []string{p.addr("client")}, TLS: config, Logger: zap.NewNop()}))(t)
	t.Cleanup(func() { _ = etcd.Close() })
	return etcd
}

func (d deployment) checkStoresRefuseUnauthenticated(t *testing.T) {
	etcd, n := d.etcd[0], d.etcd[0].node
	if _, err := etcdClient(t, etcd, n.tls("roomd-etcd")).Get(testprobe.Context(t), "/roomd/"); !errors.Is(err, rpctypes.ErrPermissionDenied) {
		t.Errorf("etcd, with a certificate and no login: %v", err)
	}
	answers := func(url string, config *tls.Config) bool {
		web := http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}, Timeout: cluster.Timeout}
		resp, err := web.Get(url + "/version")
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return strings.Contains(string(body), "etcdserver")
	}
	peer := "https://" + etcd.addr("peer")
	if !answers(peer, n.tls("roomd-etcd-node")) || answers(peer, n.tls("roomd-etcd")) || answers("http://"+etcd.addr("peer"), nil) {
		t.Error("etcd's peer port must answer a node, and neither a client nor plain text")
	}
	if _, err := nats.Connect(d.nats[0].addr("client"), nats.Secure(n.tls("roomd-nats"))); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("NATS, with no login: %v", err)
	}
	c, o := etcdConfig(t, etcd), natsOptions(t, d.nats[0])
	if c.ListenClientUrls[0].Scheme != "https" || !c.ClientTLSInfo.ClientCertAuth {
		t.Error("etcd must ask its clients for TLS and a certificate")
	}
	if o.TLSConfig == nil || o.AllowNonTLS || o.Cluster.TLSConfig.ClientAuth != tls.RequireAndVerifyClientCert {
		t.Error("NATS must ask for TLS, and on its routes for a certificate")
	}
}

// The pods are run on loopback, where these names are never dialled.
func TestTheStoresCertificatesAreForTheNamesThatPodsDial(t *testing.T) {
	m, n := render(t, "complete"), newNode(t)
	for _, store := range []string{"etcd", "nats"} {
		certificate := cluster.Must(n.tls("roomd-" + store + "-node").GetClientCertificate(nil))(t).Leaf
		names := regexp.MustCompile(store+`-\d\.[\w.]+`).FindAllString(m.text, -1)
		if len(names) < 6 {
			t.Errorf("the manifests name only %q", names)
		}
		for _, name := range names {
			cluster.Check(t, certificate.VerifyHostname(name))
		}
	}
}

// etcd keeps its peers' addresses in its data, so one that ran without TLS must be told of the new ones first.
func TestAnEtcdThatRanWithoutTLSKeepsItsData(t *testing.T) {
	n := newNode(t)
	pods := n.pods(render(t, "complete"), "etcd")
	var stops []func()
	for _, p := range pods {
		plain := *p
		plain.args = nil
		for _, arg := range p.args {
			if !strings.Contains(arg, "cert") && !strings.Contains(arg, "-file=") {
				plain.args = append(plain.args, strings.ReplaceAll(arg, "https://", "http://"))
			}
		}
		stops = append(stops, startEtcd(t, &plain))
	}
	awaitProbes(t, pods)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	etcd := etcdClient(t, pods[0], nil)
	cluster.Must(etcd.Put(ctx, "/roomd/kept", "yes"))(t)
	for _, member := range cluster.Must(etcd.MemberList(ctx))(t).Members {
		cluster.Must(etcd.MemberUpdate(ctx, member.ID, []string{strings.Replace(member.PeerURLs[0], "http://", "https://", 1)}))(t)
	}
	for _, stop := range slices.Backward(stops) {
		stop()
	}
	for _, p := range pods {
		startEtcd(t, p)
	}
	awaitProbes(t, pods)
	if got := cluster.Must(etcdClient(t, pods[2], n.tls("roomd-etcd")).Get(ctx, "/roomd/kept"))(t); got.Count != 1 {
		t.Errorf("got %v", got)
	}
}
