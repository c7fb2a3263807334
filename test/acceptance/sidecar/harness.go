//go:build unix

package sidecar

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/codec/plainjson"
	"github.com/roomd-dev/roomd/internal/process/child"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// process is a program whose output a test reads.
type process struct {
	*child.Process
	t *testing.T

	mu     sync.Mutex
	output strings.Builder
}

func start(t *testing.T, env []string, command ...string) *process {
	t.Helper()
	p := &process{t: t}
	env = append(env, "PATH="+os.Getenv("PATH"))
	p.Process = cluster.Must(child.Start(child.Spec{Command: command, Env: env, Output: p}))(t)
	t.Cleanup(func() {
		if p.Kill(); t.Failed() {
			t.Logf("--- %s\n%s", command, p.printed())
		}
	})
	return p
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

func (p *process) printed() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// await waits for output that matches, and returns the pattern's last group.
func (p *process) await(pattern string) string {
	p.t.Helper()
	var match []string
	compiled := regexp.MustCompile(pattern)
	cluster.Await(p.t, func() error {
		if match = compiled.FindStringSubmatch(p.printed()); match == nil {
			return fmt.Errorf("nothing printed matches %s", pattern)
		}
		return nil
	})
	return match[len(match)-1]
}

func (p *process) signal(signal os.Signal) { cluster.Check(p.t, cluster.Signal(p.PID(), signal)) }

func (p *process) expectExit(want int) {
	p.t.Helper()
	select {
	case <-p.Done():
	case <-time.After(cluster.Timeout):
		p.t.Fatal("it did not exit")
	}
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](p.Wait()); ok {
		got = exit.ExitCode()
	}
	if got != want {
		p.t.Fatalf("it exited with %d, want %d", got, want)
	}
}

// serverPID is the id of a sidecar's child.
func (p *process) serverPID() int {
	return cluster.Must(strconv.Atoi(p.await(`started the server.*pid=(\d+)`)))(p.t)
}

type world struct {
	*cluster.Cluster
	t     *testing.T
	token string
}

func newWorld(t *testing.T, routers int) *world {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: routers, Hosts: 1})
	return &world{c, t, cluster.Must(c.Token(auth.Claims{Scope: auth.Authority, Subject: "studio", Types: []string{"*"}}))(t)}
}

// overBoth runs a test once for each transport.
func overBoth(t *testing.T, test func(t *testing.T, transport string)) {
	t.Parallel()
	for _, transport := range []string{"json", "grpc"} {
		t.Run(transport, func(t *testing.T) { test(t, "-transport="+transport) })
	}
}

// sidecar starts `hostagent bind` with the given flags and command.
func (w *world) sidecar(name string, args ...string) *process {
	env := []string{"ROOMD_TOKEN=" + w.token, "ROOMD_ADDR=" + strings.Join(w.Addrs(), ","), "COPY=Bearer " + w.token, "STUDIO=ours"}
	return start(w.t, env, append([]string{cluster.Must(cluster.Build("./cmd/hostagent"))(w.t), "bind", "--name", name}, args...)...)
}

func (w *world) serverBinary() string {
	return cluster.Must(cluster.Build("./test/acceptance/sidecar/server"))(w.t)
}

// server starts the Go server under a sidecar, and waits until it is attached.
func (w *world) server(name string, deadline time.Duration, flags ...string) *process {
	p := w.sidecar(name, append([]string{"--drain-deadline", deadline.String(), "--", w.serverBinary()}, flags...)...)
	p.await(`heard {"attached"`)
	return p
}

// match is one room with one player.
type match struct {
	*world
	session *client.Session
}

// play declares a type with the given policies, and joins a room of it.
func (w *world) play(policies string) *match {
	declared := new(roomdv1.RoomType)
	cluster.Check(w.t, plainjson.Unmarshal([]byte(`{"name":"count","game":"count","authority":"external","capacity":4,
		"snapshotInterval":0.05,"grace":60,"onGraceEnd":"release_seat","emptyTimeout":60,"notice":0.1,`+policies+`}`), declared))
	cluster.Check(w.t, w.Apply(w.t.Context(), declared))
	c := probe.DialAs(w.t, w, "ann")
	m := &match{world: w}
	cluster.Await(w.t, func() (err error) {
		m.session, err = c.JoinOrCreate(probe.Context(w.t), client.RoomFilter{Type: "count"}, client.JoinOptions{})
		return err
	})
	return m
}

func (w *world) blob(room string) []byte {
	return cluster.Must(w.Snapshot(w.t.Context(), room))(w.t).GetState().GetBlob()
}

func (m *match) send(name string) *client.Command {
	return cluster.Must(m.session.Command(name, nil))(m.t)
}

// count sends a command, and checks how many the stored room has then had.
func (m *match) count(name string, want int) {
	m.t.Helper()
	cluster.Check(m.t, m.send(name).Durable(probe.Context(m.t)))
	if got := string(m.blob(m.session.RoomID())); got != strconv.Itoa(want) {
		m.t.Fatalf("the room has counted %s commands, want %d", got, want)
	}
}

func (m *match) expectLost() {
	m.t.Helper()
	cluster.Await(m.t, func() error {
		resp, err := m.Rooms.GetRoom(m.t.Context(), &roomdv1.GetRoomRequest{Id: m.session.RoomID()})
		if resp.GetRoom().GetEnding().GetReason() != roomdv1.CloseReason_CLOSE_REASON_AUTHORITY_LOST {
			return errors.Join(err, fmt.Errorf("the room is %v", resp.GetRoom()))
		}
		return nil
	})
}
