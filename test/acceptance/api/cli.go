package api

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/test/cluster"
)

// object keeps JSON's exact names and types, where a struct would forgive a wrong case.
type object = map[string]any

func roomd[T any](ctx context.Context, t *testing.T, args ...string) (value T) {
	t.Helper()
	out := cluster.Must(dev.Run(ctx, append(args, "--json")...))(t)
	if err := json.Unmarshal([]byte(out), &value); err != nil {
		t.Fatalf("roomd %q printed %q: %v", args, out, err)
	}
	return value
}

func has(t *testing.T, got, want object) {
	t.Helper()
	for name, value := range want {
		equal(t, fmt.Sprintf("%q of %v", name, got), got[name], value)
	}
}

func find(objects []object, name string, value any) object {
	if i := slices.IndexFunc(objects, func(o object) bool { return o[name] == value }); i >= 0 {
		return objects[i]
	}
	return nil
}

func declaration(name, game string, capacity int) string {
	return fmt.Sprintf(`name: %s
game: %s
tick_rate: 10
capacity: %d
snapshot_interval: 1s
grace: 1h
on_grace_end: release_seat
empty_timeout: 1h
on_drain: transfer
on_loss: replace
`, name, game, capacity)
}

func writeYAML(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "types.yaml")
	cluster.Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func applyYAML(ctx context.Context, t *testing.T, text string) {
	t.Helper()
	cluster.Must(dev.Run(ctx, "types", "apply", writeYAML(t, text)))(t)
}

func createRoom(ctx context.Context, t *testing.T, args ...string) string {
	t.Helper()
	id, _ := roomd[object](ctx, t, append([]string{"rooms", "create"}, args...)...)["id"].(string)
	if id == "" {
		t.Fatal("rooms create printed no id")
	}
	return id
}

func (suite) TestYAMLWinsOverGoEvenAfterAHostDeclaresAgain(t *testing.T) {
	ctx := begin(t)
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1})
	target := []string{"--addr", c.Addrs()[0], "--token", c.AdminToken}
	arena := func() object {
		return find(roomd[[]object](ctx, t, append(target, "types", "list")...), "name", "arena")
	}
	has(t, arena(), object{"capacity": 8.0, "applied": false})

	roomd[any](ctx, t, append(target, "types", "apply", writeYAML(t, declaration("arena", "arena", 3)))...)
	cluster.Must(c.AddHost(ctx, cluster.Spec{}))(t)
	has(t, arena(), object{"capacity": 3.0, "applied": true})
	if table := cluster.Must(cluster.Run(ctx, append(target, "types", "list")...))(t); !regexp.MustCompile(`(?s)FAILOVER.*\narena [^\n]* replace +750ms `).MatchString(table) {
		t.Errorf("the types are:\n%s", table)
	}
	has(t, roomd[object](ctx, t, append(target, "rooms", "create", "arena")...), object{"capacity": 3.0})
}

func (suite) TestARoomKeepsItsDeclaration(t *testing.T) {
	ctx := begin(t)
	name := unique("kept")
	applyYAML(ctx, t, declaration(name, "tally", 1))
	old := createRoom(ctx, t, name)
	applyYAML(ctx, t, declaration(name, "tally", 5))

	has(t, roomd[object](ctx, t, "rooms", "create", name), object{"capacity": 5.0})
	has(t, roomd[object](ctx, t, "rooms", "get", old), object{"capacity": 1.0})
	stream(ctx, t, "play", "--room", old, "--actor", "first").event("joined")
	_, err := dev.Run(ctx, "play", "--room", old, "--actor", "second")
	errorContains(t, err, "is full")
}

func (suite) TestAWrongDeclarationIsNamedAndChangesNothing(t *testing.T) {
	ctx := begin(t)
	first, second := unique("first"), unique("second")
	applyYAML(ctx, t, declaration(first, "tally", 2))
	for _, mistake := range []struct {
		right, wrong string
		words        []string
	}{
		{"on_loss: replace", "on_loss: retry", []string{"types.yaml:21", "on_loss", "replace", "close", "wait"}},
		{"on_drain: transfer\n", "", []string{"types.yaml:", "on_drain", "transfer", "finish"}},
		{"grace: 1h", "grace: 30", []string{"types.yaml:17", "grace"}},
		{"tick_rate", "tickrate", []string{"types.yaml:14", "tickrate"}},
		{"tick_rate: 10", "durability: always", []string{"types.yaml:14", "always", "snapshot", "seen"}},
		{"tick_rate: 10", "authority: remote", []string{"types.yaml:14", "remote", "external", "player"}},
	} {
		text := declaration(first, "tally", 7) + "---\n" + strings.Replace(declaration(second, "tally", 7), mistake.right, mistake.wrong, 1)
		_, err := dev.Run(ctx, "types", "apply", writeYAML(t, text))
		errorContains(t, err, mistake.words...)
	}
	types := roomd[[]object](ctx, t, "types", "list")
	has(t, find(types, "name", first), object{"capacity": 2.0})
	equal(t, "the wrong type", find(types, "name", second), nil)
}

func (suite) TestMessyYAMLDeclaresWhatTheCleanFileDoes(t *testing.T) {
	ctx := begin(t)
	clean, messyName := unique("clean"), unique("messy")
	messyYAML := strings.NewReplacer("\n", "\r\n", "replace", "Replace", "1s", "1 s").Replace(declaration(messyName, "tally", 2))
	applyYAML(ctx, t, "\ufeff"+messyYAML+"---\r\n"+declaration(clean, "tally", 2))
	types := roomd[[]object](ctx, t, "types", "list")
	got, want := find(types, "name", messyName), find(types, "name", clean)
	if got == nil || want == nil {
		t.Fatalf("a type is missing from %v", types)
	}
	got["name"] = clean
	equal(t, "the messy type", got, want)
}

func (suite) TestARoomsLifeOnTheCommandLine(t *testing.T) {
	ctx := begin(t)
	key := unique("key")
	id := createRoom(ctx, t, "tally", "--key", key, "--property", "rule=a=b,c")
	open := object{"id": id, "type": "tally", "phase": "running", "epoch": 1.0, "closeReason": "", "key": key, "properties": object{"rule": "a=b,c"}}
	has(t, roomd[object](ctx, t, "rooms", "get", id), open)
	has(t, find(roomd[[]object](ctx, t, "rooms", "list"), "id", id), open)
	watch := stream(ctx, t, "rooms", "watch", id)
	has(t, watch.until("id", id), open)
	hostsOf := func() (names []any) {
		for _, host := range roomd[[]object](ctx, t, "hosts", "list") {
			has(t, host, object{"state": "ready"})
			if slices.Contains(host["rooms"].([]any), any(id)) {
				names = append(names, host["name"])
			}
		}
		return names
	}
	equal(t, "its hosts", hostsOf(), []any{cluster.Must(dev.HostOf(ctx, id))(t).GetName()})

	closed := object{"id": id, "phase": "closed", "closeReason": "requested", "closeDetail": "enough"}
	has(t, roomd[object](ctx, t, "rooms", "close", id, "--detail", "enough"), closed)
	has(t, roomd[object](ctx, t, "rooms", "close", id, "--detail", "again"), closed)
	has(t, roomd[object](ctx, t, "rooms", "get", id), closed)
	has(t, watch.until("phase", "closed"), closed)
	cluster.Check(t, watch.wait())
	equal(t, "the listed room", find(roomd[[]object](ctx, t, "rooms", "list"), "id", id), nil)
	has(t, find(roomd[[]object](ctx, t, "rooms", "list", "--closed"), "id", id), closed)
	equal(t, "its hosts once closed", hostsOf(), nil)
}

func (suite) TestVariablesStandInForFlags(t *testing.T) {
	ctx := begin(t)
	cmd := cluster.Must(cluster.Command(ctx, "hosts", "list"))(t)
	cmd.Env = append(cmd.Environ(), "ROOMD_DATA_DIR="+dev.Dir, "ROOMD_JSON=1")
	var hosts []object
	cluster.Check(t, json.Unmarshal(cluster.Must(cmd.Output())(t), &hosts))
	equal(t, "hosts", len(hosts), 2)
	for _, host := range cluster.Must(dev.File())(t).Hosts {
		has(t, find(hosts, "name", host.Name), object{"state": "ready", "pid": float64(host.PID)})
	}
}

func (suite) TestPrintedTokensAllowWhatTheyName(t *testing.T) {
	ctx := begin(t)
	token := func(flags ...string) string {
		return roomd[object](ctx, t, append([]string{"token"}, flags...)...)["token"].(string)
	}
	authority := cluster.Must(dev.Key.Verify(token("--authority", "tally")))(t)
	equal(t, "the scope", authority.Scope, auth.Authority)
	equal(t, "the types", authority.Types, []string{"tally"})

	_, err := dev.Run(ctx, "rooms", "create", "tally", "--token", token("--player", "ann", "--type", "tally"))
	errorContains(t, err, `lacks the "create" grant`)
	ann := token("--player", "ann", "--type", "tally", "--create")
	createRoom(ctx, t, "tally", "--token", ann)
	_, err = dev.Run(ctx, "rooms", "create", "arena", "--token", ann)
	errorContains(t, err, `may not create rooms of type "arena"`)
	_, err = dev.Run(ctx, "hosts", "list", "--token", token("--backend"))
	errorContains(t, err, "scope operator", "backend")
}

func (suite) TestAFailingCommandNamesItsCause(t *testing.T) {
	ctx := begin(t)
	closed := createRoom(ctx, t, "tally")
	roomd[object](ctx, t, "rooms", "close", closed)
	for cause, args := range map[string][]string{
		`unknown room type "chess"`: {"rooms", "create", "chess"},
		`unknown room type "go"`:    {"play", "--type", "go", "--actor", "ann"},
		"(see roomd types list)":    {"play", "--type", "talley", "--actor", "ann"},
		`no room "lost"`:            {"rooms", "get", "lost"},
		`no room "gone"`:            {"rooms", "watch", "gone"},
		"is closed":                 {"play", "--room", closed, "--actor", "ann"},
		"not a well-formed JWT":     {"rooms", "list", "--token", "nonsense"},
		"the token expired":         {"rooms", "list", "--token", expiredToken(t, dev.API)},
	} {
		out, err := dev.Run(ctx, append(args, "--json")...)
		errorContains(t, err, cause)
		equal(t, fmt.Sprint("the output of ", args), out, "")
	}
}
