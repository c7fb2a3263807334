package process

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/secure"
)

func TestStoresBeyondLoopbackNeedTLSAndALogin(t *testing.T) {
	dir := t.TempDir()
	authority, err := secure.NewAuthority(time.Now().Add(time.Hour))
	check(t, err)
	check(t, authority.Issue(dir, "client"))
	login := filepath.Join(dir, "login")
	check(t, os.WriteFile(login, []byte("roomd:hush"), 0o600))
	const near, far = "127.0.0.1:1", "store.invalid:1"
	for _, c := range []struct {
		etcd, nats string
		flags      StoreFlags
		refusal    string
		required   [2]bool
	}{
		{etcd: "127.0.0.1:1,[::1]:1,http://localhost:1,unix:///run/etcd", nats: "nats://a:hush@127.0.0.2:1,localhost"},
		{etcd: far, nats: far, flags: StoreFlags{PrivateStores: true}},
		{etcd: far, nats: near, flags: StoreFlags{EtcdTLSDir: dir, EtcdLoginFile: login}, required: [2]bool{true, false}},
		{etcd: "https://" + far, nats: near, flags: StoreFlags{EtcdLoginFile: login}, required: [2]bool{true, false}},
		{etcd: near, nats: far, flags: StoreFlags{NATSTLSDir: dir, NATSLoginFile: login}, required: [2]bool{false, true}},
		{etcd: near, nats: "tls://a:hush@" + far, required: [2]bool{false, true}},

		{etcd: far, nats: near, refusal: "--etcd is beyond loopback, and has no TLS and no login: give --etcd-tls-dir and --etcd-login-file, or --private-stores"},
		{etcd: near + "," + far, nats: near, refusal: "--etcd is beyond loopback"},
		{etcd: "localhost.invalid:1", nats: near, refusal: "--etcd is beyond loopback"},
		{etcd: far, nats: near, flags: StoreFlags{EtcdTLSDir: dir}, refusal: "has no login: give --etcd-login-file, or"},
		{etcd: far, nats: near, flags: StoreFlags{EtcdLoginFile: login, NATSTLSDir: dir}, refusal: "has no TLS: give --etcd-tls-dir, or"},
		{etcd: near + ",https://" + far, nats: near, flags: StoreFlags{EtcdLoginFile: login}, refusal: "has no TLS"},
		{etcd: near, nats: "nats://localhost:hush@" + far, refusal: "--nats is beyond loopback, and has no TLS: give --nats-tls-dir"},
		{etcd: near, nats: "tls://a:hush@" + near + ",tls://" + far, refusal: "has no login"},
		{etcd: near, nats: "nats://a:%hush@" + far, refusal: "--nats is beyond loopback"},
	} {
		etcd, nats, err := c.flags.AccessTo(strings.Split(c.etcd, ","), strings.Split(c.nats, ","))
		if c.refusal != "" {
			if err == nil || !strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), "hush") {
				t.Errorf("%s and %s: got %v, want %q and no password", c.etcd, c.nats, err, c.refusal)
			}
		} else if got := [2]bool{etcd.LoginRequired, nats.LoginRequired}; err != nil || got != c.required {
			t.Errorf("%s and %s: got %v, and the stores must ask for logins: %v, want %v", c.etcd, c.nats, err, got, c.required)
		}
	}
}
