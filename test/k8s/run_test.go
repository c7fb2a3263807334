//go:build tools

package k8s

import (
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/roomd-dev/roomd/internal/process/child"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
)

// image is what a Dockerfile's build line makes, and a command that its game takes.
type image struct {
	bin               string
	env               []string
	roomType, command string
	body              any
	refusal           string // what the game answers, if it refuses the command
}

func build(t *testing.T, dockerfile string, args ...string) (bin string) {
	bin = t.TempDir()
	line := strings.TrimPrefix(lineWith(t, dockerfile, " go build "), "RUN ")
	cmd := exec.Command("sh", "-c", strings.ReplaceAll(line, "/out/", `"$OUT"/`))
	cmd.Dir = root
	cmd.Env = slices.Concat(os.Environ(), args, []string{"OUT=" + bin, "TARGETOS=" + runtime.GOOS, "TARGETARCH=" + runtime.GOARCH})
	output(t, cmd)
	return bin
}

// deployment is an overlay's pods, running on loopback.
type deployment struct {
	etcd, nats, routers, hosts []*pod
	stop                       map[*pod]func()
	running                    map[*pod]*child.Process
}

func deploy(t *testing.T, m manifests, images map[string]image) deployment {
	n := newNode(t)
	withStores := m
	if len(m.all("StatefulSet")) == 1 {
		withStores = render(t, "complete")
	}
	d := deployment{
		etcd: n.pods(withStores, "etcd"), nats: n.pods(withStores, "nats"), routers: n.pods(m, "router"), hosts: n.pods(m, "host"),
		stop: map[*pod]func(){}, running: map[*pod]*child.Process{},
	}
	// At a first install, routers and hosts may well start before the stores.
	for _, p := range slices.Concat(d.routers, d.hosts) {
		if len(p.inits) > 0 {
			continue
		}
		d.running[p] = p.run(images[p.Image])
		cluster.Await(t, func() error { return p.ask(p.StartupProbe, http.StatusOK) })
		cluster.Check(t, p.ask(p.ReadinessProbe, http.StatusServiceUnavailable))
	}
	for _, p := range d.etcd {
		d.stop[p] = startEtcd(t, p)
	}
	for _, p := range d.nats {
		d.stop[p] = startNATS(t, p)
	}
	initialize(t, d.routers, images)
	for _, p := range d.routers {
		if len(p.inits) > 0 {
			d.running[p] = p.run(images[p.Image])
		}
	}
	awaitProbes(t, slices.Concat(d.etcd, d.nats, d.routers, d.hosts))
	return d
}

// operatorToken gets the first one as the manual says.
func (d deployment) operatorToken(t *testing.T, bin string) string {
	router := d.routers[0]
	_, line, _ := strings.Cut(lineWith(t, "docs/deploying.md", "exec deploy/router"), " -- ")
	words := strings.Fields(router.localize(strings.TrimSuffix(line, ")")))
	cmd := exec.Command(filepath.Join(bin, words[0]), words[1:]...)
	cmd.Env = router.environ()
	return strings.TrimSpace(output(t, cmd))
}

func (d deployment) player(ctx context.Context, t *testing.T, operatorToken string) *client.Client {
	dial := func(token string) *client.Client {
		c := cluster.Must(client.Dial(client.Options{Addrs: []string{d.routers[0].addr("grpc"), d.routers[1].addr("grpc")}, Token: token}))(t)
		t.Cleanup(c.Close)
		return c
	}
	operator := dial(operatorToken)
	return dial(cluster.Must(operator.PlayerToken(ctx, "ada", client.TokenOptions{Types: []string{"*"}}))(t))
}

func TestTheBinariesRunAsTheManifestsSay(t *testing.T) {
	images := map[string]image{
		"registry.example/roomd:v1": {build(t, "Dockerfile"), withNode(t, "Dockerfile"), "tally", "add", map[string]int{"n": 1}, ""},
		// A guess in range might win, and so end the match.
		"registry.example/my-game:v1": {build(t, "deploy/game.Dockerfile", "PACKAGE=./examples/firstgame"), nil, "guess", "guess", 0, "from 1 to 100"},
	}
	eachOverlay(t, func(t *testing.T, m manifests) {
		d := deploy(t, m, images)
		ctx, cancel := context.WithTimeout(t.Context(), 3*cluster.Timeout)
		defer cancel()
		token := d.operatorToken(t, images[d.routers[0].Image].bin)
		game, player := images[d.hosts[0].Image], d.player(ctx, t, token)
		var session *client.Session
		cluster.Await(t, func() (err error) {
			session, err = player.JoinOrCreate(ctx, client.RoomFilter{Type: game.roomType}, client.JoinOptions{})
			return err
		})
		game.play(ctx, t, session)
		d.checkHTTP(t)
		if len(m.all("StatefulSet")) > 1 {
			d.checkStoresRefuseUnauthenticated(t)
		}
		if replicas := streamReplicas(t, d.nats[0], "ROOMD_ROOMS"); replicas != 3 {
			t.Errorf("the stream has %d replicas, want 3", replicas)
		}
		if stock := d.hosts[0].Image == d.routers[0].Image; stock && len(m.all("StatefulSet")) > 1 {
			d.checkTypeScript(ctx, t, game.bin, token)
		}

		// A rolling update: each pod in turn is stopped, and its successor becomes ready.
		for _, p := range slices.Backward(slices.Concat(d.routers, d.hosts)) {
			cluster.Check(t, cluster.Signal(d.running[p].PID(), syscall.SIGTERM))
			select {
			case <-d.running[p].Done():
				cluster.Check(t, d.running[p].Wait())
			case <-ctx.Done():
				t.Fatalf("%s did not stop", p.name)
			}
			game.play(ctx, t, session)
			initialize(t, []*pod{p}, images)
			d.running[p] = p.run(images[p.Image])
			awaitProbes(t, []*pod{p})
		}
		d.checkOutage(t)
	})
}

const typeScriptGame = `import { defineGame } from "@roomd/game";
export default defineGame({
  name: "echo",
  version: 1,
  types: [{ tickRate: 0, capacity: 2, snapshotInterval: "1s", grace: "30s", onGraceEnd: "release_seat", emptyTimeout: "10m", onDrain: "transfer", onLoss: "replace" }],
  hooks: () => ({ commands: { echo: (room, { body }) => body } }),
});`

// checkTypeScript deploys a game, and plays it.
func (d deployment) checkTypeScript(ctx context.Context, t *testing.T, bin, token string) {
	file := filepath.Join(t.TempDir(), "game.ts")
	cluster.Check(t, os.WriteFile(file, []byte(typeScriptGame), 0o600))
	output(t, exec.CommandContext(ctx, filepath.Join(bin, "roomd"), "deploy", file, "--addr", d.routers[0].addr("grpc"), "--token", token))
	session := cluster.Must(d.player(ctx, t, token).JoinOrCreate(ctx, client.RoomFilter{Type: "echo"}, client.JoinOptions{}))(t)
	image{command: "echo", body: 1}.play(ctx, t, session)
	if replicas := streamReplicas(t, d.nats[0], "OBJ_ROOMD_BUILDS"); replicas != 3 {
		t.Errorf("the builds have %d replicas, want 3", replicas)
	}
}

// checkHTTP checks that the port that players reach has the API, and no metrics.
func (d deployment) checkHTTP(t *testing.T) {
	expect := func(p *pod, port, path string, status int) {
		var request probe
		request.HTTPGet.Port, request.HTTPGet.Path = port, path
		cluster.Check(t, p.ask(request, status))
	}
	expect(d.routers[0], "http", "/v1/rooms", http.StatusUnauthorized)
	for _, p := range []*pod{d.routers[0], d.hosts[0]} {
		expect(p, "metrics", "/metrics", http.StatusOK)
		expect(p, "http", "/metrics", http.StatusNotFound)
	}
}

// play sends a command, and waits until the game's answer to it is stored.
func (i image) play(ctx context.Context, t *testing.T, session *client.Session) {
	t.Helper()
	command := cluster.Must(session.Command(i.command, i.body))(t)
	cluster.Check(t, command.Durable(ctx))
	err := command.Answer(ctx, nil)
	if i.refusal == "" {
		cluster.Check(t, err)
	} else if !errors.Is(err, client.ErrRejected) || !strings.Contains(err.Error(), i.refusal) {
		t.Fatalf("got %v, want the game's refusal with %q", err, i.refusal)
	}
}

func streamReplicas(t *testing.T, p *pod, stream string) int {
	conn := cluster.Must(nats.Connect(p.addr("client"), nats.Secure(p.node.tls("roomd-nats")), nats.UserInfo("roomd", p.env["PASSWORD"])))(t)
	defer conn.Close()
	return cluster.Must(cluster.Must(conn.JetStream())(t).StreamInfo(stream))(t).Config.Replicas
}

// checkOutage takes the quorum from both stores, and checks that no probe would restart a pod.
func (d deployment) checkOutage(t *testing.T) {
	for _, p := range slices.Concat(d.etcd[1:], d.nats[1:]) {
		d.stop[p]()
	}
	unready := slices.Concat(d.hosts, d.nats[:1], d.etcd[:1])
	for _, p := range unready {
		cluster.Await(t, func() error { return p.ask(p.ReadinessProbe, http.StatusServiceUnavailable) })
	}
	for _, p := range slices.Concat(unready, d.routers) {
		cluster.Check(t, p.ask(p.StartupProbe, http.StatusOK))
		cluster.Check(t, p.ask(p.LivenessProbe, http.StatusOK))
	}
	for _, p := range d.routers {
		if err := p.ask(p.ReadinessProbe, http.StatusOK); err != nil {
			t.Errorf("players could not resume: %v", err)
		}
	}
}
