package security

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// leaks lists the secrets of which any piece is in text.
func leaks(text string, secrets []string) (found []string) {
	const piece = 12
	for _, secret := range secrets {
		for i := range len(secret) - piece + 1 {
			if strings.Contains(text, secret[i:i+piece]) {
				found = append(found, secret)
				break
			}
		}
	}
	return found
}

func (suite) TestHalfOfASecretIsALeak(t *testing.T) {
	if secret := rand.Text(); len(leaks("error: "+secret[7:20], []string{secret, rand.Text()})) != 1 {
		t.Error("the planted leak was not found")
	}
}

func signature(token string) string { return token[strings.LastIndex(token, ".")+1:] }

func (suite) TestNoSecretIsPrinted(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 2)
	// wrong stands for a real secret that was mistyped or put in the wrong place.
	wrong, key := rand.Text()+rand.Text(), read(t, r.KeyFile)
	secrets := []string{wrong, key, r.TLS.EtcdPassword, r.TLS.NATSPassword, r.studio.urlSecret, signature(r.AdminToken)}
	for _, c := range []cluster.Certificates{r.TLS.Public, r.TLS.Link, r.TLS.Stores} {
		lines := strings.Split(read(t, filepath.Join(c.Dir, secure.KeyFile)), "\n")
		secrets = append(secrets, lines[1][48:]+lines[2][:24]) // the private number
	}
	var printed strings.Builder

	token := r.studio.sign(t, auth.Player, "ann")
	ann := r.play(token)
	cluster.Must(r.HostOf(t.Context(), ann.RoomID()))(t).Kill()
	ann.CheckLedger()
	secrets = append(secrets, signature(token))
	for _, c := range append(r.callers()[1:], caller{token: wrong}) {
		secrets = append(secrets, signature(c.token))
		if _, err := r.dial(c.token).PlayerToken(probe.Context(t), "ann", client.TokenOptions{}); err != nil {
			printed.WriteString(err.Error())
		}
		r.request(t, r.web(), "GET", "https://"+r.Routers[0].HTTP+"/v1/hosts?token="+c.token, c.token)
		r.hello(t, c.token, "absent")
	}
	r.failToStart(wrong)
	for _, line := range []string{"hosts list", "hosts list --help", "token --operator --key-file " + key, "recover --etcd a:" + wrong + "@127.0.0.1:1 --nats " + r.NATS.Addr()} {
		out, _ := r.roomd([]string{"ROOMD_ADDR=" + r.Routers[0].GRPC, "ROOMD_TLS_CA=" + r.TLS.Public.CAFile(), "ROOMD_TOKEN=" + wrong}, strings.Fields(line)...)
		if printed.WriteString(out); out == "" {
			t.Errorf("%s printed nothing", line)
		}
	}

	// Files that go bad under a running process are reported, and change nothing.
	write(t, r.KeyFile, key+"\n"+wrong[:20])
	write(t, filepath.Join(r.TLS.Public.Dir, secure.CertFile), read(t, filepath.Join(r.TLS.Public.Dir, secure.KeyFile)))
	awaitLog(t, r.Routers[0], "cannot reload", 2)
	cluster.Must(r.dial(r.AdminToken).Get(probe.Context(t), ann.RoomID()))(t)

	printed.WriteString(r.Logs())
	if found := leaks(printed.String(), secrets); len(found) > 0 {
		t.Errorf("%q are in:\n%s", found, &printed)
	}
}

// failToStart starts processes with each kind of bad secret, and checks that they name the cause.
func (r *rig) failToStart(wrong string) {
	t, nowhere := r.t, cluster.Must(embedded.FreeAddr("127.0.0.1"))(r.t)
	const briefly = "ROOMD_STORE_WAIT=3s"
	bind := []string{"ROOMD_ADDR=" + r.Routers[0].GRPC, "ROOMD_TLS_CA=" + r.TLS.Public.CAFile()}
	var checks []func() error
	for _, c := range []struct {
		want       string
		flags, env []string
	}{
		{"authentication failed", nil, []string{"ROOMD_ETCD_LOGIN_FILE=", "ROOMD_ETCD_LOGIN=roomd:" + wrong}},
		{"not USER:PASSWORD", nil, []string{"ROOMD_ETCD_LOGIN_FILE=", "ROOMD_ETCD_LOGIN=" + wrong}},
		{"--etcd-login-file: no such file", nil, []string{"ROOMD_ETCD_LOGIN_FILE=roomd:" + wrong}},
		{"an address holds a login", nil, []string{"ROOMD_ETCD=roomd:" + wrong + "@" + r.Etcd.Addr()}},
		{"would turn TLS off", nil, []string{"ROOMD_ETCD=http://" + r.Etcd.Addr()}},
		{"unknown authority", nil, []string{briefly, "ROOMD_ETCD_TLS_DIR=" + r.TLS.Link.Dir}},
		{"reach etcd", nil, []string{briefly, "ROOMD_ETCD=" + nowhere}},
		{"Authorization Violation", nil, []string{"ROOMD_NATS_LOGIN=roomd:" + wrong}},
		{"Authorization Violation", nil, []string{"ROOMD_NATS_LOGIN=" + wrong}},
		{"Authorization Violation", nil, []string{"ROOMD_NATS=nats://roomd:" + wrong + "@" + r.NATS.Addr()}},
		{"its login escaped", nil, []string{"ROOMD_NATS=nats://roomd:%zz" + wrong + "@" + r.NATS.Addr()}},
		{"its login escaped", nil, []string{"ROOMD_NATS=nats://127.0.0.1:1/" + wrong + ",x@" + r.NATS.Addr()}},
		{"read the cluster key", nil, []string{"ROOMD_KEY_FILE=" + wrong}},
		{"not a well-formed JWT", []string{"bind"}, append(bind, "ROOMD_TOKEN="+wrong)},
		{"--token-file: no such file", []string{"bind"}, append(bind, "ROOMD_TOKEN_FILE="+wrong)},
	} {
		spec := r.host
		spec.Flags, spec.Env, spec.NoWait = c.flags, slices.Concat(spec.Env, c.env), true
		start := func() *cluster.Process { return cluster.Must(r.AddHost(t.Context(), spec))(t) }
		p := start()
		checks = append(checks, func() error {
			err := p.Wait()
			if err != nil && strings.Contains(p.Log(), c.want) {
				return nil
			}
			err = fmt.Errorf("%s ended with %q and %q, want %q", p.Name, fmt.Sprint(err), p.Log(), c.want)
			if !slices.Contains(c.env, briefly) {
				t.Error(err)
				return nil
			}
			p = start() // on a busy machine its wait may have ended before its first try did
			return err
		})
	}
	for _, check := range checks {
		cluster.Await(t, check)
	}
	cutOff := cluster.Spec{Env: slices.Concat(r.studio.env, []string{"ROOMD_JWKS=https://a:" + wrong + "@" + nowhere + "/" + wrong})}
	awaitLog(t, cluster.Must(r.AddRouter(t.Context(), cutOff))(t), "cannot fetch the issuer's keys", 1)
}
