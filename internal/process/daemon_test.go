package process

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestResolveFindsTheDevClusterOrSaysWhatToDo(t *testing.T) {
	t.Chdir(t.TempDir())
	refused := func(flags Flags, words string) {
		t.Helper()
		if _, err := flags.Resolve(); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%+v: %v, want %q", flags, err, words)
		}
	}
	refused(Flags{Replicas: 1}, "start one with `roomd dev` or `roomd serve`, or name a cluster")

	check(t, os.Mkdir(devfile.DefaultDir, 0o700))
	check(t, auth.NewKey().Save("key"))
	check(t, devfile.Write(devfile.DefaultDir, devfile.File{Etcd: []string{"localhost:1"}, NATS: []string{"localhost:2"}, KeyFile: "key"}))
	for want, flags := range map[string]Flags{
		"localhost:1": {Replicas: 1},
		"localhost:3": {Replicas: 1, DataDir: devfile.DefaultDir, Etcd: []string{" localhost:3", ""}},
	} {
		if _, err := flags.Resolve(); err != nil || !slices.Equal(flags.Etcd, []string{want}) || !slices.Equal(flags.NATS, []string{"localhost:2"}) {
			t.Errorf("%+v: %v, want etcd %s", flags, err, want)
		}
	}
	// Half of a real cluster's flags must not be completed from a dev cluster that happens to be near.
	refused(Flags{Replicas: 1, Etcd: []string{"localhost:3"}}, "missing --nats and --key-file")
	refused(Flags{Replicas: 6}, "choose 1 to 5")
}

type service struct {
	ready error
	run   func(context.Context) error
}

func (s service) Ready() error                  { return s.ready }
func (s service) Run(ctx context.Context) error { return s.run(ctx) }

func TestReadyzGivesTheCause(t *testing.T) {
	handler := http.NewServeMux()
	addHealth(t.Context(), handler, service{ready: errors.New("no host list")})
	for path, want := range map[string]struct {
		code int
		body string
	}{"/healthz": {200, "ok\n"}, "/readyz": {503, "no host list\n"}} {
		got := httptest.NewRecorder()
		handler.ServeHTTP(got, httptest.NewRequest(http.MethodGet, path, nil))
		if got.Code != want.code || got.Body.String() != want.body {
			t.Errorf("%s: %d %q", path, got.Code, got.Body)
		}
	}
}

func TestServeReportsReadyAndReturnsTheServicesError(t *testing.T) {
	flags := Flags{Name: "a", HTTP: "127.0.0.1:0", ReadyFile: filepath.Join(t.TempDir(), "ready")}
	failure := errors.New("failure")
	err := flags.Serve(t.Context(), slog.New(slog.DiscardHandler), service{run: func(context.Context) error { return failure }}, http.NewServeMux(), Info{})
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	data, err := os.ReadFile(flags.ReadyFile)
	check(t, err)
	var info Info
	check(t, json.Unmarshal(data, &info))
	if info.Name != "a" || info.PID != os.Getpid() || strings.HasSuffix(info.HTTP, ":0") {
		t.Errorf("the ready file says %+v", info)
	}
}

func TestALineStopsAndTheEndOfTheLifelineOrphans(t *testing.T) {
	var events []string
	note := func(event string) func() { return func() { events = append(events, event) } }
	watchLifeline(strings.NewReader("stop\n"), note("stop"), note("orphaned"))
	if !slices.Equal(events, []string{"stop", "orphaned"}) {
		t.Error(events)
	}
}

func TestFingerprint(t *testing.T) {
	of := func(content string) string {
		path := filepath.Join(t.TempDir(), "binary")
		check(t, os.WriteFile(path, []byte(content), 0o600))
		fingerprint, err := Fingerprint(path)
		check(t, err)
		return fingerprint
	}
	self, err := os.Executable()
	check(t, err)
	binary, err := os.ReadFile(self)
	check(t, err)
	if head := string(binary[:buildIDWithin]); of(head+"a") != of(head+"b") {
		t.Error("this test's own build id was not found")
	}
	id, blank := strings.Repeat(strings.Repeat("a", 20)+"/", 3), strings.Repeat("\x00", buildIDWithin)
	if of(id+strings.Repeat("b", 20)) == of(id+strings.Repeat("c", 20)) {
		t.Error("two build ids have one fingerprint")
	}
	if of(blank+"a") == of(blank+"b") {
		t.Error("two binaries without a build id have one fingerprint")
	}
}
