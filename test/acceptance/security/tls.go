package security

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestAMatchGoesOnThroughFailoversReloadsAndRotations(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2, 2)
	first := r.studio.sign(t, auth.Player, "ann")
	ann := r.play(first)
	ann.KeepCounting(20 * time.Millisecond)
	ann.CheckLedger()
	failOver := func() {
		cluster.Must(r.HostOf(t.Context(), ann.RoomID()))(t).Kill()
		ann.CheckLedger()
	}
	failOver()

	r.renewCertificates()
	ann.CheckLedger()
	// Each process must now log in again, with its new certificate.
	r.Etcd.Stop()
	r.NATS.Stop()
	cluster.Check(t, errors.Join(r.Etcd.Start(), r.NATS.Start()))
	ann.CheckLedger()

	r.rotateClusterKey()
	ann.CheckLedger()
	// Its links are made with the new key and the new certificates.
	cluster.Must(r.AddHost(t.Context(), r.host))(t)
	failOver()

	r.studio.rotate()
	for _, addr := range r.Addrs() {
		cluster.Must(r.dial(r.studio.sign(t, auth.Player, "bob"), addr).Get(probe.Context(t), ann.RoomID()))(t)
		if _, err := r.dial(first, addr).Get(probe.Context(t), ann.RoomID()); !errors.Is(err, client.ErrBadToken) {
			t.Errorf("a token of the studio's withdrawn key: %v", err)
		}
	}
	if frame, refused := r.hello(t, r.studio.sign(t, auth.Player, "cy"), ann.RoomID())["error"]; refused {
		t.Errorf("a browser's socket: %v", frame)
	}
	ann.CheckLedger()
}

func running(processes ...[]*cluster.Process) []*cluster.Process {
	return slices.DeleteFunc(slices.Concat(processes...), func(p *cluster.Process) bool { return !p.Running() })
}

// renewCertificates replaces them all, and waits until each port shows its new one.
func (r *rig) renewCertificates() {
	t := r.t
	cluster.Check(t, errors.Join(r.TLS.Public.Renew(), r.TLS.Link.Renew(), r.TLS.Stores.Renew()))
	awaitShown := func(addr string, config *tls.Config, dir string) {
		want := cluster.Must(tls.LoadX509KeyPair(filepath.Join(dir, secure.CertFile), filepath.Join(dir, secure.KeyFile)))(t)
		cluster.Await(t, func() error {
			conn, err := tls.Dial("tcp", addr, config)
			if err != nil {
				return err
			}
			defer conn.Close()
			if !conn.ConnectionState().PeerCertificates[0].Equal(want.Leaf) {
				return fmt.Errorf("%s shows its old certificate", addr)
			}
			return nil
		})
	}
	withH2 := func(config *tls.Config) *tls.Config {
		config = config.Clone()
		config.NextProtos = []string{"h2"}
		return config
	}
	for _, router := range running(r.Routers) {
		awaitShown(router.GRPC, withH2(r.TLS.Client), r.TLS.Public.Dir)
		awaitShown(router.HTTP, r.TLS.Client, r.TLS.Public.Dir)
	}
	for _, host := range running(r.Hosts) {
		awaitShown(host.GRPC, withH2(r.linkTLS()), r.TLS.Link.Dir)
	}
	for _, p := range running(r.Routers, r.Hosts) {
		awaitLog(t, p, "reloaded flag=--etcd-tls-dir", 1)
		awaitLog(t, p, "reloaded flag=--nats-tls-dir", 1)
	}
}

// rotateClusterKey takes the manual's three steps, and checks who is let in after each.
func (r *rig) rotateClusterKey() {
	t := r.t
	old, fresh := read(t, r.KeyFile), rand.Text()+rand.Text()
	oldKey, oldToken := r.Key, r.AdminToken
	r.Key = cluster.Must(auth.LoadKey(write(t, filepath.Join(t.TempDir(), "key"), fresh)))(t)
	r.AdminToken = cluster.Must(r.Token(auth.Claims{Scope: auth.Operator}))(t)
	for i, step := range []struct {
		keys   []string
		signer auth.Key
	}{{[]string{old, fresh}, oldKey}, {[]string{fresh, old}, r.Key}, {[]string{fresh}, r.Key}} {
		write(t, r.KeyFile, strings.Join(step.keys, "\n"))
		for _, p := range running(r.Routers, r.Hosts) {
			awaitLog(t, p, "reloaded flag=--key-file", i+1)
		}
		for _, addr := range r.Addrs() {
			made := cluster.Must(r.dial(r.AdminToken, addr).PlayerToken(probe.Context(t), "ann", client.TokenOptions{}))(t)
			cluster.Must(step.signer.Verify(made))(t)
			_, err := r.dial(oldToken, addr).PlayerToken(probe.Context(t), "ann", client.TokenOptions{})
			if kept := slices.Contains(step.keys, old); kept && err != nil || !kept && !errors.Is(err, client.ErrBadToken) {
				t.Errorf("step %d, a token of the old key: %v", i+1, err)
			}
		}
	}
}

func (suite) TestEachPortRefusesPlainTextAndUntrustedCertificates(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 1)
	ctx := auth.WithToken(probe.Context(t), cluster.Must(r.Token(auth.Claims{Scope: auth.Link}))(t))
	showing := func(dir string) *tls.Config {
		config := r.linkTLS()
		config.GetClientCertificate = cluster.Must(secure.Open(dir, secure.Store))(t).Client().GetClientCertificate
		return config
	}
	anonymous := r.linkTLS()
	anonymous.GetClientCertificate = nil
	for name, c := range map[string]struct {
		config *tls.Config
		want   codes.Code
	}{
		"the link certificate": {r.linkTLS(), codes.NotFound}, // it gets as far as the missing incarnation
		"plain text":           {nil, codes.Unavailable},
		"no certificate":       {anonymous, codes.Unavailable},
		"another authority's":  {showing(cluster.Must(cluster.NewCertificates(t.TempDir(), secure.LinkName))(t).Dir), codes.Unavailable},
	} {
		_, err := clusterpb.NewLinkServiceClient(connect(t, r.Hosts[0].GRPC, c.config)).Probe(ctx, &clusterpb.ProbeRequest{})
		if status.Code(err) != c.want {
			t.Errorf("a link with %s: %v, want %s", name, err, c.want)
		}
	}
	_, err := roomdv1.NewRoomServiceClient(connect(t, r.Routers[0].GRPC, nil)).ListRooms(ctx, &roomdv1.ListRoomsRequest{})
	if status.Code(err) != codes.Unavailable {
		t.Errorf("gRPC in plain text: %v", err)
	}
	if resp, err := http.Get("http://" + r.Routers[0].HTTP + "/healthz"); err == nil {
		if _ = resp.Body.Close(); resp.StatusCode != http.StatusBadRequest {
			t.Errorf("HTTP in plain text: %s", resp.Status)
		}
	}
}

func (suite) TestTheCommandsUseTLS(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 1)
	env := []string{"ROOMD_ADDR=" + r.Routers[0].GRPC, "ROOMD_TOKEN=" + r.AdminToken}
	trusting := append(slices.Clone(env), "ROOMD_TLS_CA="+r.TLS.Public.CAFile())
	for want, args := range map[string][]string{"give --tls": nil, "not trusted (see --tls-ca)": {"--tls-ca", r.TLS.Link.CAFile()}} {
		if out, err := r.roomd(env, append(args, "hosts", "list")...); err == nil || !strings.Contains(out, want) {
			t.Errorf("with %q: %v: %s, want %q", args, err, out, want)
		}
	}
	for _, line := range []string{"hosts list", "load match --rooms 1 --players 1 --duration 100ms"} {
		if out, err := r.roomd(trusting, strings.Fields(line)...); err != nil {
			t.Errorf("%s: %v: %s", line, err, out)
		}
	}
	play := cluster.Must(cluster.Command(probe.Context(t), "play", "--type", "match", "--actor", "ann"))(t)
	play.Env, play.Stdin = append(play.Env, trusting...), strings.NewReader(`{"name":"Close","body":{}}`+"\n")
	if out, err := play.CombinedOutput(); err != nil {
		t.Errorf("play: %v: %s", err, out)
	}
	if out, err := r.roomd(r.TLS.Env(), "recover", "--dry-run", "--force", "--etcd", r.Etcd.Addr(), "--nats", r.NATS.Addr()); err != nil {
		t.Errorf("recover: %v: %s", err, out)
	}

	external := probe.Type("outside")
	external.Authority = roomdv1.Authority_AUTHORITY_EXTERNAL
	cluster.Check(t, r.Apply(t.Context(), external))
	token := cluster.Must(r.Token(auth.Claims{Scope: auth.Authority, Types: []string{"outside"}}))(t)
	server := r.host
	server.Flags, server.Env, server.NoWait = []string{"bind"}, append(trusting, "ROOMD_TOKEN="+token), true
	awaitLog(t, cluster.Must(r.AddHost(t.Context(), server))(t), "msg=attached", 1)
}

func (suite) TestRoomdSecretsServeACluster(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "secrets")
	cluster.Must(cluster.Run(t.Context(), "secrets", dir))(t)
	key := read(t, filepath.Join(dir, "key"))
	cluster.Must(auth.LoadKey(filepath.Join(dir, "key")))(t)
	links := cluster.Spec{Flags: []string{"--link-tls-dir", dir}}
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Router: links, Host: links})
	cluster.Must(probe.DialAs(t, c, "ann").JoinOrCreate(probe.Context(t), client.RoomFilter{Type: "tally"}, client.JoinOptions{}))(t)
	if _, err := cluster.Run(t.Context(), "secrets", dir); err == nil || read(t, filepath.Join(dir, "key")) != key {
		t.Errorf("a second run must leave the secrets alone: %v", err)
	}
	cluster.Check(t, os.RemoveAll(dir))
	awaitLog(t, c.Hosts[0], "cannot reload", 1)
	cluster.Must(probe.DialAs(t, c, "bob").JoinOrCreate(probe.Context(t), client.RoomFilter{Type: "tally"}, client.JoinOptions{}))(t)
}
