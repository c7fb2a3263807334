//go:build tools

package install

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/process/child"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

const domain = "play.roomd.test"

// pebble is an ACME authority on loopback, to which every name means this machine.
type pebble struct {
	*child.Process
	flags     []string // with which roomd serve uses it
	challenge string   // the address that it takes for port 80
	roots     *x509.CertPool
}

func startPebble(t *testing.T, validity time.Duration) *pebble {
	free := func() string { return cluster.Must(embedded.FreeAddr("127.0.0.1"))(t) }
	own := cluster.Must(cluster.NewCertificates(t.TempDir(), "localhost"))(t)
	api, management, dns, p := free(), free(), free(), &pebble{challenge: free(), roots: x509.NewCertPool()}
	// FreeAddr holds the UDP port of each address, so DNS takes it on another.
	dns = strings.Replace(dns, "127.0.0.1", "127.0.0.2", 1)
	config := filepath.Join(own.Dir, "pebble.json")
	cluster.Check(t, os.WriteFile(config, cluster.Must(json.Marshal(map[string]any{"pebble": map[string]any{
		"listenAddress": api, "managementListenAddress": management, "certificateValidityPeriod": int(validity.Seconds()),
		"certificate": filepath.Join(own.Dir, secure.CertFile), "privateKey": filepath.Join(own.Dir, secure.KeyFile),
		"httpPort": cluster.Must(net.ResolveTCPAddr("tcp", p.challenge))(t).Port,
	}}))(t), 0o600))
	start := func(command ...string) *child.Process {
		process := cluster.Must(child.Start(child.Spec{Command: command, Env: []string{"PEBBLE_VA_NOSLEEP=1", "PEBBLE_AUTHZREUSE=0"}, Output: io.Discard}))(t)
		t.Cleanup(process.Kill)
		return process
	}
	start("pebble-challtestsrv", "-dns01", dns, "-management", free(), "-defaultIPv6=", "-http01=", "-https01=", "-tlsalpn01=")
	p.Process = start("pebble", "-config", config, "-dnsserver", dns)

	named := func(addr string) string { return "https://" + strings.Replace(addr, "127.0.0.1", "localhost", 1) }
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: cluster.Must(secure.Client(true, own.CAFile()))(t), DisableKeepAlives: true}}
	cluster.Await(t, func() error {
		for _, addr := range []string{dns, api} {
			conn, err := net.Dial("tcp", addr)
			if err != nil {
				return err
			}
			_ = conn.Close()
		}
		resp, err := client.Get(named(management) + "/roots/0")
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if !p.roots.AppendCertsFromPEM(cluster.Must(io.ReadAll(resp.Body))(t)) {
			return errors.New("pebble has no root")
		}
		return nil
	})
	p.flags = []string{"--domain", domain, "--acme-url", named(api) + "/dir", "--acme-ca", own.CAFile(), "--acme-http", p.challenge}
	return p
}

// chain is the certificates that an address serves, once checked against pebble's root.
func (p *pebble) chain(t *testing.T, addr string) []*x509.Certificate {
	t.Helper()
	conn := cluster.Must(tls.Dial("tcp", addr, &tls.Config{RootCAs: p.roots, ServerName: domain, NextProtos: []string{"h2", "http/1.1"}}))(t)
	defer conn.Close()
	return conn.ConnectionState().PeerCertificates
}

func TestACertificateOutlastsItsAuthoritysOutageAndIsRenewed(t *testing.T) {
	ca := startPebble(t, 10*time.Minute) // so short that it is due for renewal at once
	d := cluster.NewDev(t, cluster.DevOptions{Serve: true, Flags: ca.flags})
	file := cluster.Must(d.File())(t)
	first := ca.chain(t, file.Routers[0].HTTP)[0]
	resp, err := http.DefaultTransport.RoundTrip(cluster.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+ca.challenge+"//elsewhere.example/a?b", nil))(t))
	cluster.Check(t, err)
	if _ = resp.Body.Close(); resp.Header.Get("Location") != file.URL+"//elsewhere.example/a?b" || !strings.HasPrefix(file.URL, "https://"+domain+":") {
		t.Errorf("plain HTTP leads to %q, and the site is at %s", resp.Header.Get("Location"), file.URL)
	}

	cluster.Check(t, cluster.Freeze(ca.PID()))
	d.CutPower(t)
	cluster.Check(t, d.Restart(t.Context()))
	if !ca.chain(t, file.Routers[0].HTTP)[0].Equal(first) {
		t.Error("the stored certificate is not served")
	}
	cluster.Check(t, cluster.Thaw(ca.PID()))
	cluster.Await(t, func() error {
		if ca.chain(t, file.Routers[0].HTTP)[0].Equal(first) || ca.chain(t, file.Routers[0].GRPC)[0].Equal(first) {
			return errors.New("the certificate has not been renewed")
		}
		return nil
	})
	cluster.Must(d.Run(t.Context(), "rooms", "create", "tally"))(t)

	// It also outlasts the machine's growing into three, none of which can get another.
	cluster.Check(t, cluster.Freeze(ca.PID()))
	cluster.Check(t, d.Stop())
	list, options := cluster.FreePeers(t), cluster.DevOptions{Flags: append(slices.Clone(ca.flags), "--acme-http=127.0.0.1:0")}
	d.JoinPeers(list, 0)
	joiner := cluster.NewPeer(t, list, 1, options)
	cluster.RestartAll(t, d, joiner, cluster.NewPeer(t, list, 2, options))
	if !ca.chain(t, cluster.Must(joiner.File())(t).Routers[0].HTTP)[0].Equal(ca.chain(t, file.Routers[0].HTTP)[0]) {
		t.Error("the new machine has another certificate")
	}
}

func TestAFailedChallengeIsExplained(t *testing.T) {
	ca := startPebble(t, time.Hour)
	args := append([]string{"serve", "--data-dir", t.TempDir(), "--http=127.0.0.1:0", "--grpc=127.0.0.1:0"}, ca.flags...)
	cmd := cluster.Must(cluster.Command(t.Context(), append(args, "--acme-http=127.0.0.1:0")...))(t)
	log := filepath.Join(t.TempDir(), "log")
	out := cluster.Must(os.Create(log))(t)
	defer out.Close()
	cmd.Stderr = out
	cluster.Check(t, cmd.Start())
	cluster.Await(t, func() error {
		if text := string(cluster.Must(os.ReadFile(log))(t)); !strings.Contains(text, "connection refused") || !strings.Contains(text, "check that "+domain+" points to this machine") {
			return errors.New("the log is " + text)
		}
		return nil
	})
	cluster.Check(t, cmd.Process.Signal(os.Interrupt))
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("an interrupt ended it with %v", err)
	}
}

func TestThreeMachinesShareOneCertificateAndOneBuild(t *testing.T) {
	ca, list := startPebble(t, 90*24*time.Hour), cluster.FreePeers(t)
	var machines []*cluster.Dev
	var games []string
	for i := range list {
		flags := slices.Clone(ca.flags)
		// The authority reaches only the last machine, whichever asks it.
		if i < len(list)-1 {
			flags = append(flags, "--acme-http=127.0.0.1:0")
		}
		games = append(games, cluster.Must(probe.TypeScript{Name: "probe"}.Write(t.TempDir()))(t))
		machines = append(machines, cluster.NewPeer(t, list, i, cluster.DevOptions{Flags: append(flags, games[i])}))
	}
	served := func(d *cluster.Dev) *x509.Certificate {
		return ca.chain(t, cluster.Must(d.File())(t).Routers[0].HTTP)[0]
	}
	cluster.RestartAll(t, machines...)
	first := served(machines[0])
	if !served(machines[1]).Equal(first) || !served(machines[2]).Equal(first) {
		t.Error("the machines have different certificates")
	}

	// One comes back with another file, and then an empty one does, while the authority is out.
	cluster.Check(t, cluster.Freeze(ca.PID()))
	builds := func() int {
		return strings.Count(cluster.Must(machines[1].Run(t.Context(), "builds", "--json"))(t), `"build"`)
	}
	source := cluster.Must(os.ReadFile(games[0]))(t)
	cluster.Check(t, os.WriteFile(games[0], append(source, "\nconsole.log('another');\n"...), 0o600))
	for _, empty := range []bool{false, true} {
		machines[0].CutPower(t)
		if empty {
			cluster.Check(t, os.RemoveAll(machines[0].Dir))
		}
		cluster.RestartAll(t, machines[0])
		if n := builds(); n != 1 || !served(machines[0]).Equal(first) {
			t.Errorf("after a start, empty (%t), there are %d builds, or the certificate is another", empty, n)
		}
	}
}
