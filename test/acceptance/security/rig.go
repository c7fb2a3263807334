package security

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"google.golang.org/grpc"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// studio is a sign-in service with one key at a time.
type studio struct {
	key       atomic.Pointer[ed25519.PrivateKey]
	urlSecret string
	env       []string // with which a router trusts it
}

func newStudio(t *testing.T) *studio {
	s := &studio{urlSecret: rand.Text()}
	s.rotate()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		id := keyID(*s.key.Load())
		_ = json.NewEncoder(w).Encode(map[string]any{"keys": []map[string]string{{"kty": "OKP", "crv": "Ed25519", "kid": id, "x": id}}})
	}))
	t.Cleanup(server.Close)
	if runtime.GOOS == "linux" { // elsewhere no variable changes the system's authorities
		server.StartTLS()
		ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		s.env = []string{"SSL_CERT_FILE=" + write(t, filepath.Join(t.TempDir(), "ca"), string(ca))}
	} else {
		server.Start()
	}
	s.env = append(s.env, "ROOMD_JWKS="+server.URL+"/keys?secret="+s.urlSecret, "ROOMD_JWKS_ISSUER=studio", "ROOMD_JWKS_AUDIENCE=roomd")
	return s
}

func keyID(key ed25519.PrivateKey) string {
	return base64.RawURLEncoding.EncodeToString(key.Public().(ed25519.PublicKey))
}

func (s *studio) rotate() {
	_, key, _ := ed25519.GenerateKey(nil)
	s.key.Store(&key)
}

func (s *studio) sign(t *testing.T, scope auth.Scope, subject string) string {
	return s.issue(t, jwt.MapClaims{"sub": subject, "scope": scope, "types": []string{"*"}, "create": true})
}

func (s *studio) issue(t *testing.T, claims jwt.MapClaims) string {
	key := *s.key.Load()
	claims["iss"], claims["aud"], claims["exp"] = "studio", "roomd", time.Now().Add(time.Hour).Unix()
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims)
	token.Header["kid"] = keyID(key)
	return cluster.Must(token.SignedString(key))(t)
}

// rig is a cluster with every TLS option on, which trusts a studio and logs all that it can.
type rig struct {
	*cluster.Cluster
	t      *testing.T
	studio *studio
	host   cluster.Spec
}

func newRig(t *testing.T, routers, hosts int) *rig {
	r := &rig{t: t, studio: newStudio(t), host: probe.Host(t)}
	r.host.Env = []string{"ROOMD_LOG_LEVEL=debug"}
	r.Cluster = cluster.New(t, cluster.Options{
		Routers: routers, Hosts: hosts, TLS: true, Host: r.host, Router: cluster.Spec{Env: slices.Concat(r.host.Env, r.studio.env), Flags: []string{"--guests"}},
	})
	cluster.Check(t, r.Apply(t.Context(), probe.Type("match")))
	return r
}

func (r *rig) dial(token string, addrs ...string) *client.Client {
	if len(addrs) == 0 {
		addrs = r.Addrs()
	}
	c := cluster.Must(client.Dial(client.Options{Addrs: addrs, Token: token, TLS: r.TLS.Client}))(r.t)
	r.t.Cleanup(c.Close)
	return c
}

// play seats a token's actor in a new room.
func (r *rig) play(token string) *probe.Player {
	c := r.dial(token)
	var room client.Room
	cluster.Await(r.t, func() (err error) {
		room, err = c.Create(probe.Context(r.t), "match", client.CreateOptions{})
		return err
	})
	return probe.Record(r.t, cluster.Must(c.Join(probe.Context(r.t), room.ID, client.JoinOptions{}))(r.t))
}

func (r *rig) web() *http.Client {
	transport := &http.Transport{TLSClientConfig: r.TLS.Client.Clone(), ForceAttemptHTTP2: true}
	r.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

// roomd runs the command, and returns all that it printed.
func (r *rig) roomd(env []string, args ...string) (string, error) {
	cmd := cluster.Must(cluster.Command(probe.Context(r.t), args...))(r.t)
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (r *rig) linkTLS() *tls.Config {
	return cluster.Must(secure.Open(r.TLS.Link.Dir, secure.Link))(r.t).Client()
}

func connect(t *testing.T, addr string, config *tls.Config) *grpc.ClientConn {
	conn := cluster.Must(grpc.NewClient("passthrough:///"+addr, grpc.WithNoProxy(), grpc.WithTransportCredentials(secure.Transport(config))))(t)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func awaitLog(t *testing.T, p *cluster.Process, words string, times int) {
	t.Helper()
	cluster.Await(t, func() error {
		if got := strings.Count(p.Log(), words); got < times {
			return fmt.Errorf("%s has logged %q %d times, want %d", p.Name, words, got, times)
		}
		return nil
	})
}

func read(t *testing.T, path string) string {
	return strings.TrimSpace(string(cluster.Must(os.ReadFile(path))(t)))
}

// write replaces a file in one step.
func write(t *testing.T, path, text string) string {
	cluster.Check(t, os.WriteFile(path+".new", []byte(text), 0o600))
	cluster.Check(t, os.Rename(path+".new", path))
	return path
}
