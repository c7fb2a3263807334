//go:build tools

package k8s

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/cli/embedded/storetest"
	"github.com/roomd-dev/roomd/test/cluster"
)

// apiServer is a kube-apiserver on loopback, with no controllers or nodes.
type apiServer struct{ kubectlPath, dir string }

const kubeconfig = `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: apiserver.crt}}]
users: [{name: test, user: {token: %s}}]
`

func startAPIServer(t *testing.T) apiServer {
	s := apiServer{tool(t, "kubectl"), t.TempDir()}
	write := func(name, text string) string {
		path := filepath.Join(s.dir, name)
		cluster.Check(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	addr, token := freeAddr(t), rand.Text()
	host, port, _ := net.SplitHostPort(addr)
	write("kubeconfig", fmt.Sprintf(kubeconfig, addr, token))
	key := x509.MarshalPKCS1PrivateKey(cluster.Must(rsa.GenerateKey(rand.Reader, 2048))(t))
	keyFile := write("accounts.pem", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: key})))
	start(t, "kube-apiserver", []string{"HOME=" + s.dir}, tool(t, "kube-apiserver"),
		"--etcd-servers=http://"+storetest.Etcd(t).Addr(),
		"--bind-address="+host, "--advertise-address="+host, "--secure-port="+port, "--cert-dir="+s.dir,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24", "--authorization-mode=RBAC",
		"--token-auth-file="+write("tokens.csv", token+",test,test,system:masters\n"),
		"--service-account-issuer=https://"+addr, "--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile,
	)
	cluster.Await(t, func() error {
		if out, err := s.kubectl("", "get", "--raw=/readyz").CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
		return nil
	})
	return s
}

// env holds nothing of the caller's, so that kubectl can know no other cluster.
func (s apiServer) env() []string {
	return []string{"HOME=" + s.dir, "KUBECONFIG=" + filepath.Join(s.dir, "kubeconfig")}
}

func (s apiServer) kubectl(stdin string, args ...string) *exec.Cmd {
	cmd := exec.Command(s.kubectlPath, args...)
	cmd.Env, cmd.Stdin = s.env(), strings.NewReader(stdin)
	return cmd
}

// dryRun fails on a warning too, which is how Pod Security objects to a pod's template.
func (s apiServer) dryRun(text string) *exec.Cmd {
	return s.kubectl(text, "apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-")
}

func TestAgainstAnAPIServer(t *testing.T) {
	s := startAPIServer(t)
	// A dry run does not make the namespace that the other objects need.
	output(t, s.kubectl("", "apply", "-f", root+"/deploy/k8s/base/namespace.yaml"))

	eachOverlay(t, func(t *testing.T, m manifests) {
		if out := output(t, s.dryRun(m.text)); strings.Count(out, "(server dry run)") != len(m.objects) {
			t.Errorf("of %d objects, it took:\n%s", len(m.objects), out)
		}
	})

	m := render(t, "complete")
	for name, fault := range map[string]struct{ old, planted, want string }{
		"an unknown field": {"minReadySeconds:", "minReadySecs:", `unknown field "spec.minReadySecs"`},
		"a pod as root":    {"runAsNonRoot: true", "runAsNonRoot: false", `violate PodSecurity "restricted`},
	} {
		t.Run(name+" is caught", func(t *testing.T) {
			out, err := s.dryRun(strings.Replace(m.text, fault.old, fault.planted, 1)).CombinedOutput()
			if err == nil || !strings.Contains(string(out), fault.want) {
				t.Errorf("got %v, want a failure with %q:\n%s", err, fault.want, out)
			}
		})
	}

	t.Run("the documented commands make the secrets that pods mount", func(t *testing.T) {
		cmd := exec.Command("sh", "-ec", strings.Join([]string{
			lineWith(t, "docs/deploying.md", "create secret generic roomd-key"), lineWith(t, "docs/deploying.md", "create secret generic roomd-$"),
		}, "\n"))
		cmd.Dir = t.TempDir()
		cmd.Env = append(s.env(), "PATH="+filepath.Dir(cluster.Must(cluster.Build("./cmd/roomd"))(t))+":"+filepath.Dir(s.kubectlPath))
		output(t, cmd)
		n := &node{t: t, secrets: filepath.Join(cmd.Dir, "secrets")}
		for _, w := range m.workloads() {
			for _, volume := range w.Spec.Template.Spec.Volumes {
				name := volume.Secret.SecretName
				if name == "" {
					continue
				}
				var stored struct{ Data map[string][]byte }
				cluster.Check(t, json.Unmarshal([]byte(output(t, s.kubectl("", "-n", "roomd", "get", "secret", name, "-o", "json"))), &stored))
				if !maps.EqualFunc(stored.Data, n.secret(name), func(a []byte, b string) bool { return string(a) == b }) {
					t.Errorf("%s does not hold its folder's files", name)
				}
				for _, item := range volume.Secret.Items {
					if len(stored.Data[item.Key]) == 0 {
						t.Errorf("%s lacks %s, which %s mounts", name, item.Key, w.Metadata.Name)
					}
				}
			}
		}
	})

	t.Run("a store's update keeps its quorum", func(t *testing.T) { testStoreUpdates(t, s, m) })
}
