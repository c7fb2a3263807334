//go:build unix

package serve

import (
	"crypto/tls"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
)

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

// want makes a request such as "GET http://…", with the given pairs of headers.
func want(t *testing.T, config *tls.Config, request string, status int, words string, headers ...string) {
	t.Helper()
	method, url, _ := strings.Cut(request, " ")
	req := cluster.Must(http.NewRequestWithContext(t.Context(), method, url, nil))(t)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}).Do(req)
	cluster.Check(t, err)
	defer resp.Body.Close()
	if body := string(cluster.Must(io.ReadAll(resp.Body))(t)); resp.StatusCode != status || !strings.Contains(body, words) {
		t.Errorf("%s: got %s %.300q, want %d with %q", request, resp.Status, body, status, words)
	}
}

func (suite) TestAFolderFromDevOpensWithNothingOfDevExposed(t *testing.T) {
	t.Parallel()
	d := cluster.NewDev(t, cluster.DevOptions{Flags: []string{"--hosts=1"}})
	cluster.Must(d.Run(t.Context(), "rooms", "create", "tally", "--key=from-dev"))(t)
	devToken := cluster.Must(d.File())(t).AdminToken
	cluster.Check(t, d.Stop())
	cluster.Check(t, os.Chmod(d.Dir, 0o755))
	d.Options = cluster.DevOptions{Serve: true, Env: []string{"ROOMD_LOOPBACK=true", "ROOMD_DEBUGGING=true"}}
	cluster.Check(t, d.Restart(t.Context()))
	file := cluster.Must(d.File())(t)

	if rooms := cluster.Must(d.Run(t.Context(), "rooms", "list", "--json"))(t); !strings.Contains(rooms, "from-dev") {
		t.Errorf("the rooms are %s", rooms)
	}
	_, err := d.Run(t.Context(), "--token", devToken, "hosts", "list")
	wantError(t, err, "not signed with this cluster's key")
	for _, route := range []string{"POST /dev/guest", "POST /dev/codes", "POST /dev/session", "POST /dev/kill", "POST /dev/bots", "GET /dev/reload.js", "GET /arena/"} {
		want(t, nil, strings.Replace(route, " ", " "+file.URL, 1), http.StatusNotFound, "", "Authorization", "Bearer "+file.AdminToken)
	}
	want(t, nil, "GET "+file.URL+"/console/mode.json", http.StatusOK, `"dev":false`)
	want(t, nil, "GET "+file.URL+"/v1/rooms", http.StatusUnauthorized, "bad_token")
	want(t, nil, "POST "+file.URL+"/v1/guests", http.StatusForbidden, "--guests")
	want(t, nil, "GET "+file.URL+"/v1/rooms", http.StatusForbidden, "--origins", "Origin", "http://localhost:5173")
	_, err = d.Run(t.Context(), "demo")
	wantError(t, err, "in production")
	if link := cluster.Must(d.Run(t.Context(), "console"))(t); link != file.URL+"/console/\n" {
		t.Errorf("the console is at %q", link)
	}
	if d.AwaitLog(t, "token --operator --data-dir "+d.Dir); strings.Contains(d.Log(), file.AdminToken) {
		t.Error("the log holds the operator's token")
	}

	for _, addr := range append(file.Etcd, file.NATS...) {
		path, ok := secure.Socket(addr)
		if !ok || cluster.Must(os.Stat(filepath.Dir(path)))(t).Mode().Perm() != 0o700 {
			t.Errorf("a store listens at %s, where other users could reach it", addr)
		}
	}
	for _, entry := range cluster.Must(os.ReadDir(d.Dir))(t) {
		if mode := cluster.Must(entry.Info())(t).Mode(); mode&fs.ModePerm&0o077 != 0 {
			t.Errorf("%s has the mode %s", entry.Name(), mode)
		}
	}
	if ports := tcpListeners(t, d.PID); ports > 0 {
		t.Errorf("the process that holds the stores listens on %d TCP ports", ports)
	}

	// The operator's token follows a change of key.
	cluster.Check(t, auth.NewKey().Save(file.KeyFile))
	cluster.Await(t, func() error {
		if _, err := d.Run(t.Context(), "--token", file.AdminToken, "hosts", "list"); err == nil {
			return fmt.Errorf("the old token still works")
		}
		_, err := d.Run(t.Context(), "rooms", "create", "tally")
		return err
	})
}

// tcpListeners counts a process's listening TCP sockets, on a system that has /proc.
func tcpListeners(t *testing.T, pid int) (count int) {
	var table string
	for _, name := range []string{"tcp", "tcp6"} {
		text, _ := os.ReadFile("/proc/net/" + name)
		table += string(text)
	}
	const listening, stateField, inodeField = "0A", 3, 9
	for _, fd := range cluster.Must(filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid)))(t) {
		target, _ := os.Readlink(fd)
		for line := range strings.Lines(table) {
			if fields := strings.Fields(line); fields[stateField] == listening && target == "socket:["+fields[inodeField]+"]" {
				count++
			}
		}
	}
	return count
}

func (suite) TestOwnCertificatesASiteAndTheChildrensFlags(t *testing.T) {
	t.Parallel()
	certificates := cluster.Must(cluster.NewCertificates(t.TempDir(), "play.example.com"))(t)
	site, metrics := t.TempDir(), cluster.Must(embedded.FreeAddr("127.0.0.1"))(t)
	for name, text := range map[string]string{"index.html": "<h1>Play</h1>", "levels.json": "[1]", ".env": "hidden"} {
		cluster.Check(t, os.WriteFile(filepath.Join(site, name), []byte(text), 0o600))
	}
	d := cluster.NewDev(t, cluster.DevOptions{Serve: true, Flags: []string{
		"--domain=Play.Example.com", "--tls-dir", certificates.Dir, "--site", site, "--metrics", metrics,
		"--origins=https://a.example,https://b.example", "--node=none", "--guests",
	}})
	file := cluster.Must(d.File())(t)
	d.AwaitLog(t, "Play:", "https://play.example.com:")
	config, base := cluster.Must(secure.Client(true, certificates.CAFile()))(t), "https://"+file.Routers[0].HTTP
	config.ServerName = "play.example.com"
	want(t, config, "GET "+base+"/", http.StatusOK, "<h1>Play</h1>")
	want(t, config, "GET "+base+"/levels.json", http.StatusOK, "[1]")
	want(t, config, "GET "+base+"/.env", http.StatusNotFound, "")
	want(t, config, "GET "+base+"/metrics", http.StatusNotFound, "")
	want(t, config, "OPTIONS "+base+"/v1/rooms", http.StatusNoContent, "", "Origin", "https://b.example")
	guest := cluster.Must(client.DialGuest(client.Options{Addrs: d.Addrs(), TLS: config}, client.GuestFile(filepath.Join(t.TempDir(), "guest"))))(t)
	defer guest.Close()
	_, err := guest.JoinOrCreate(t.Context(), client.RoomFilter{Type: "tally"}, client.JoinOptions{})
	wantError(t, err, "guests: true") // no stock game is open to the public
	if hosts := cluster.Must(d.Run(t.Context(), "hosts", "list", "--json"))(t); !strings.Contains(hosts, "--node none") {
		t.Errorf("the hosts are %s", hosts)
	}
	leaf := cluster.Must(tls.LoadX509KeyPair(file.CertFile, filepath.Join(certificates.Dir, secure.KeyFile)))(t).Leaf
	expiry := fmt.Sprintf(`roomd_router_certificate_expiry_timestamp_seconds{instance="router-1"} %g`, float64(leaf.NotAfter.Unix()))
	for _, series := range []string{`roomd_cluster_rooms{instance="router-1"`, `{instance="host-2"`, `{instance="serve"}`, expiry} {
		want(t, nil, "GET http://"+metrics+"/metrics", http.StatusOK, series)
	}

	// Commands trust the folder's certificate, whichever that is now.
	cluster.Check(t, certificates.Renew())
	d.AwaitLog(t, "msg=reloaded", "--tls-dir")
	cluster.Must(d.Run(t.Context(), "rooms", "create", "tally"))(t)
	other := cluster.Must(cluster.NewCertificates(t.TempDir(), "play.example.com"))(t)
	_, err = tls.Dial("tcp", file.Routers[0].HTTP, secure.Pinned(filepath.Join(other.Dir, secure.CertFile)))
	wantError(t, err, "its certificate is not the one in")
}

func (suite) TestServeSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	for flags, words := range map[string]string{
		"--http=192.0.2.1:80":               "--http 192.0.2.1:80 is beyond loopback, and has no TLS: give --domain",
		"--grpc=192.0.2.1:7400":             "--grpc 192.0.2.1:7400 is beyond loopback",
		"--http=443":                        `--http "443" is not an address`,
		"--domain=https://play.example.com": "is not a domain name",
		"--domain=play.example.com:443":     "is not a domain name",
		"--acme-email=ann@example.com":      "the --acme flags need --domain",
		"--tls-proxy --tls-dir=x":           "can't be used together",
		"--tls-dir=no-such-folder":          "no-such-folder",
		"--site=no-such-folder":             "--site no-such-folder has no first page",
		"--origins=example.com":             "is not an origin",
		"--jwks=https://127.0.0.1:1/keys":   "give all of --jwks",
		"no-such-game.ts":                   "read the game",
	} {
		dir := t.TempDir()
		_, err := cluster.Run(t.Context(), append([]string{"serve", "--data-dir", dir, "--grpc=127.0.0.1:0", "--http=127.0.0.1:0"}, strings.Fields(flags)...)...)
		wantError(t, err, words)
		if _, err := os.Stat(filepath.Join(dir, "etcd")); err == nil {
			t.Errorf("%s: etcd was started first", flags)
		}
	}
}
