//go:build tools

package k8s

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/process/child"
	"github.com/roomd-dev/roomd/test/cluster"
)

// node works out what a kubelet would give each pod, with every address moved
// to loopback and every mount to a temporary folder.
type node struct {
	t       *testing.T
	secrets string            // the folder from which the secrets are made
	addrs   map[string]string // "etcd-0:2379" -> an address on loopback
}

func newNode(t *testing.T) *node {
	n := &node{t: t, addrs: map[string]string{}, secrets: filepath.Join(t.TempDir(), "secrets")}
	cluster.Must(cluster.Run(t.Context(), "secrets", n.secrets))(t)
	return n
}

// folderOf is that from which the manual makes a secret.
func folderOf(secrets, name string) string {
	if name == "roomd-key" {
		return secrets
	}
	return filepath.Join(secrets, strings.TrimPrefix(name, "roomd-"))
}

// secret is what `kubectl create secret --from-file` makes of a folder.
func (n *node) secret(name string) map[string]string {
	data, dir := map[string]string{}, folderOf(n.secrets, name)
	for _, entry := range cluster.Must(os.ReadDir(dir))(n.t) {
		if !entry.IsDir() {
			data[entry.Name()] = string(cluster.Must(os.ReadFile(filepath.Join(dir, entry.Name())))(n.t))
		}
	}
	return data
}

type pod struct {
	container
	inits  []*pod // its init containers
	name   string
	node   *node
	args   []string
	env    map[string]string
	mounts map[string]string // a mount's path -> its folder here
}

// plan gives each port of each of a workload's pods an address.
func (n *node) plan(m manifests, w object) (pods []*pod) {
	count := w.Spec.Replicas
	if count == 0 {
		count = named(n.t, m.all("HorizontalPodAutoscaler"), w.Metadata.Name).Spec.MinReplicas
	}
	for i := range count {
		p := &pod{container: w.container(), name: fmt.Sprintf("%s-%d", w.Metadata.Name, i), node: n}
		for _, port := range p.Ports {
			n.addrs[fmt.Sprintf("%s:%d", p.name, port.ContainerPort)] = freeAddr(n.t)
		}
		pods = append(pods, p)
	}
	return pods
}

// pods makes a workload's pods. Those whose addresses they hold must be made first.
func (n *node) pods(m manifests, name string) []*pod {
	w := named(n.t, m.workloads(), name)
	pods := n.plan(m, w)
	for _, p := range pods {
		p.prepare(m, w.Spec.Template.Spec)
		for _, c := range w.Spec.Template.Spec.InitContainers {
			first := &pod{container: c, name: p.name, node: n}
			first.prepare(m, w.Spec.Template.Spec)
			p.inits = append(p.inits, first)
		}
	}
	return pods
}

func (p *pod) prepare(m manifests, spec podSpec) {
	p.setVariables(m)
	p.mount(m, spec)
	for _, arg := range p.Args {
		for name, value := range p.env {
			arg = strings.ReplaceAll(arg, "$("+name+")", value)
		}
		p.args = append(p.args, p.localize(arg))
	}
	for name, value := range p.env {
		p.env[name] = p.localize(value)
	}
}

func (p *pod) setVariables(m manifests) {
	p.env = map[string]string{}
	for _, from := range p.EnvFrom {
		if name := from.ConfigMapRef.Name; name != "" {
			maps.Copy(p.env, named(p.node.t, m.all("ConfigMap"), name).Data)
		}
	}
	fields := map[string]string{"metadata.name": p.name, "status.podIP": "127.0.0.1"}
	for _, v := range p.Env {
		p.env[v.Name] = cmp.Or(v.Value, fields[v.ValueFrom.FieldRef.FieldPath])
		if ref := v.ValueFrom.SecretKeyRef; ref.Name != "" {
			p.env[v.Name] = p.node.secret(ref.Name)[ref.Key]
		}
	}
}

func (p *pod) mount(m manifests, spec podSpec) {
	t := p.node.t
	p.mounts = map[string]string{}
	folders := map[string]string{}
	for _, mount := range p.VolumeMounts {
		folders[mount.Name] = t.TempDir()
		p.mounts[mount.MountPath] = folders[mount.Name]
	}
	for _, volume := range spec.Volumes {
		if folders[volume.Name] == "" {
			continue
		}
		files := map[string]string{}
		if name := volume.Secret.SecretName; name != "" && len(volume.Secret.Items) == 0 {
			files = p.node.secret(name)
		}
		for _, item := range volume.Secret.Items {
			files[item.Path] = p.node.secret(volume.Secret.SecretName)[item.Key]
		}
		if volume.ConfigMap.Name != "" {
			for name, text := range named(t, m.all("ConfigMap"), volume.ConfigMap.Name).Data {
				files[name] = p.localize(text)
			}
		}
		for name, text := range files {
			cluster.Check(t, os.WriteFile(filepath.Join(folders[volume.Name], name), []byte(text), 0o600))
		}
	}
}

var address = regexp.MustCompile(`([\w.\[\]-]*):(\d{4})\b`)

// localize replaces addresses and mount paths. An address that no pod serves ends the test.
func (p *pod) localize(text string) string {
	text = address.ReplaceAllStringFunc(text, func(addr string) string {
		host, port, _ := strings.Cut(addr, ":")
		name, domain, _ := strings.Cut(host, ".")
		if host == "0.0.0.0" || host == "[127.0.0.1]" {
			name = p.name
		} else if domain != "stores.example" && !strings.HasPrefix(name, domain+"-") {
			p.node.t.Fatalf("%s: %s is not POD.SERVICE:PORT", p.name, addr)
		}
		local, ok := p.node.addrs[name+":"+port]
		if !ok {
			p.node.t.Fatalf("%s: no pod declares %s", p.name, addr)
		}
		if host == "[127.0.0.1]" {
			return strings.Replace(local, "127.0.0.1", host, 1)
		}
		return local
	})
	for path, folder := range p.mounts {
		text = strings.ReplaceAll(text, path, folder)
	}
	return text
}

func (p *pod) addr(port string) string {
	return p.node.addrs[fmt.Sprintf("%s:%d", p.name, p.port(port))]
}

func (p *pod) environ() (env []string) {
	for name, value := range p.env {
		env = append(env, name+"="+value)
	}
	return env
}

// run starts the pod's command from the folder that stands for its image's /usr/local/bin.
func (p *pod) run(i image) *child.Process {
	program := filepath.Join(i.bin, strings.TrimPrefix(p.Command[0], "/usr/local/bin/"))
	return start(p.node.t, p.name, append(p.environ(), i.env...), slices.Concat([]string{program}, p.Command[1:], p.args)...)
}

// initialize runs the init containers of some pods, all at once, to their end.
func initialize(t *testing.T, pods []*pod, images map[string]image) {
	var running []*child.Process
	for _, p := range pods {
		for _, first := range p.inits {
			running = append(running, first.run(images[first.Image]))
		}
	}
	for _, process := range running {
		select {
		case <-process.Done():
			cluster.Check(t, process.Wait())
		case <-time.After(cluster.Timeout):
			t.Fatal("an init container did not end")
		}
	}
}

// ask makes a probe's request, and returns nil if it gets the status.
func (p *pod) ask(probe probe, status int) error {
	addr := p.addr(probe.HTTPGet.Port)
	if addr == "" {
		return fmt.Errorf("%s has no port %q", p.name, probe.HTTPGet.Port)
	}
	resp, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}).Get("http://" + addr + probe.HTTPGet.Path)
	if err != nil {
		return fmt.Errorf("%s: %w", p.name, err)
	}
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); resp.StatusCode != status {
		return fmt.Errorf("%s %s: got %s, want %d: %s", p.name, probe.HTTPGet.Path, resp.Status, status, body)
	}
	return nil
}

func awaitProbes(t *testing.T, pods []*pod) {
	t.Helper()
	for _, p := range pods {
		for _, probe := range []probe{p.StartupProbe, p.LivenessProbe, p.ReadinessProbe} {
			cluster.Await(t, func() error { return p.ask(probe, http.StatusOK) })
		}
	}
}

// start runs a process until the test ends, and shows its log if the test fails.
func start(t *testing.T, name string, env []string, command ...string) *child.Process {
	t.Helper()
	log := cluster.Must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	process := cluster.Must(child.Start(child.Spec{Command: command, Dir: t.TempDir(), Env: env, Output: log}))(t)
	t.Cleanup(func() {
		process.Kill()
		_ = log.Close()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("--- %s\n%s", name, text[max(0, len(text)-4096):])
		}
	})
	return process
}

func freeAddr(t *testing.T) string { return cluster.Must(embedded.FreeAddr("127.0.0.1"))(t) }
