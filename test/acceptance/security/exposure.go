package security

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/process/devfile"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// The port is out of range, so that nothing listens even if a refusal is missing.
func (suite) TestAProcessRefusesToListenBeyondLoopbackUnprotected(t *testing.T) {
	t.Parallel()
	dir, nowhere := t.TempDir(), cluster.Must(embedded.FreeAddr("127.0.0.1"))(t)
	key := filepath.Join(dir, "key")
	cluster.Check(t, auth.NewKey().Save(key))
	cluster.Check(t, devfile.Write(dir, devfile.File{Etcd: []string{nowhere}, NATS: []string{nowhere}, KeyFile: key}))
	cluster.Must(cluster.NewCertificates(dir, "roomd-link"))(t)
	const reached = "invalid port"
	for line, want := range map[string]string{
		"router --grpc :99999 --tls-proxy":                           "missing --key-file",
		"router --grpc :99999 --tls-proxy --data-dir .":              "the key is a dev cluster's",
		"router --key-file key --grpc :99999":                        "--grpc :99999 is beyond loopback, and has no TLS: give --tls-dir",
		"router --key-file key --grpc :99999 --link-tls-dir .":       "has no TLS",
		"router --key-file key --http [::]:99999 --grpc 127.0.0.1:0": "--http [::]:99999 is beyond loopback",
		"router --key-file key --grpc :99999 --tls-proxy":            reached,
		"router --key-file key --grpc :99999 --tls-dir .":            reached,
		"router --key-file key --grpc 127.0.0.1:99999":               reached,
		"hostagent --link :99999 --link-tls-dir .":                   "missing --key-file",
		"hostagent --link :99999 --link-tls-dir . --data-dir .":      "the key is a dev cluster's",
		"hostagent --key-file key --link 0.0.0.0:99999":              "has no TLS: give --link-tls-dir",
		"hostagent --key-file key --link :99999 --tls-proxy":         reached,
		"hostagent --key-file key --link :99999 --link-tls-dir .":    reached,
	} {
		words := strings.Fields(line)
		cmd := exec.CommandContext(probe.Context(t), cluster.Must(cluster.Build("./cmd/"+words[0]))(t), words[1:]...)
		cmd.Dir, cmd.Env = dir, []string{"ROOMD_ETCD=" + nowhere, "ROOMD_NATS=" + nowhere}
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: %v: %s, want %q", line, err, out, want)
		}
	}
}

// The port is out of range, so that nothing is sent even if a refusal is missing.
func (suite) TestAProgramRefusesStoresBeyondLoopbackUnprotected(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cluster.Check(t, auth.NewKey().Save(filepath.Join(dir, "key")))
	cluster.Must(cluster.NewCertificates(dir, "client"))(t)
	write(t, filepath.Join(dir, "login"), "roomd:password")
	const near, far, tried = "127.0.0.1:99999", "0.0.0.0:99999", "reach etcd at"
	for _, program := range []string{
		"router --key-file key --grpc 127.0.0.1:0 --http 127.0.0.1:0 --store-wait 1ms", "hostagent --key-file key --store-wait 1ms",
	} {
		for flags, want := range map[string]string{
			"--etcd FAR --nats NEAR":                                          "--etcd is beyond loopback, and has no TLS and no login",
			"--etcd NEAR --nats FAR --nats-tls-dir .":                         "--nats is beyond loopback, and has no login",
			"--etcd FAR --nats NEAR --etcd-login-file login":                  "--etcd is beyond loopback, and has no TLS",
			"--etcd FAR --nats NEAR --etcd-login-file login --etcd-tls-dir .": tried,
			"--etcd FAR --nats FAR --private-stores":                          tried,
		} {
			words := strings.Fields(program + " " + strings.NewReplacer("NEAR", near, "FAR", far).Replace(flags))
			cmd := exec.CommandContext(probe.Context(t), cluster.Must(cluster.Build("./cmd/"+words[0]))(t), words[1:]...)
			cmd.Dir, cmd.Env = dir, []string{}
			if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
				t.Errorf("%s: %v: %s, want %q", words, err, out, want)
			}
		}
	}
}
