//go:build tools && linux

package typescript

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// countFile is the smallest game. Its spellings are a promise, so it never changes.
const countFile = "testdata/count.ts"

// count writes that game under another name, with each pair of texts replaced.
func count(t *testing.T, name string, pairs ...string) string {
	t.Helper()
	text := strings.Replace(string(cluster.Must(os.ReadFile(countFile))(t)), `"count"`, fmt.Sprintf("%q", name), 1)
	for i := 0; i < len(pairs); i += 2 {
		mentions(t, text, pairs[i])
		text = strings.ReplaceAll(text, pairs[i], pairs[i+1])
	}
	return writeFile(t, "game.ts", text)
}

func add(t *testing.T, p *probe.Player, n, want int) {
	t.Helper()
	if got := ask[int](t, p, "add", map[string]int{"n": n}); got != want {
		t.Fatalf("adding %d gave %d, want %d", n, got, want)
	}
}

// playCount deploys that game under a new name, and has a player count to 2 in a room of it.
func (r rig) playCount() (game string, ann *probe.Player) {
	game = newName()
	r.deploy(count(r.t, game))
	ann = probe.Join(r.t, r, create(r.t, r.API, probe.Declare(r.t, r.API, probe.OfGame(game), probe.Notice(100*time.Millisecond))), "ann")
	add(r.t, ann, 2, 2)
	return game, ann
}

// withType is the pair that has the game declare a room type.
func withType(name string) []string {
	return []string{"kinds:", fmt.Sprintf(`types: [{ name: %q, tickRate: 10, capacity: 2, snapshotInterval: 100, grace: "1m",
    onGraceEnd: "release_seat", emptyTimeout: "1m", onDrain: "transfer", onLoss: "replace" }], kinds:`, name)}
}

func TestTheSmallestGamePlaysUnderRoomdDevAndAfterItsRestart(t *testing.T) {
	t.Parallel()
	d := cluster.NewDev(t, cluster.DevOptions{Flags: []string{"--hosts=1", "--routers=1"}})
	roomd := func(args ...string) string { return cluster.Must(d.Run(t.Context(), args...))(t) }
	deployed := decode[map[string]any](t, roomd("deploy", countFile, "--json"))
	roomd("types", "apply", "testdata/count.yaml")
	id := create(t, d.API, "count")
	ann := probe.Join(t, d, id, "ann")
	add(t, ann, 3, 3)
	if err := send(t, ann, "add", map[string]int{"n": -1}).Answer(probe.Context(t), nil); !errors.Is(err, client.ErrRejected) {
		t.Errorf("a negative number gave %v", err)
	} else {
		mentions(t, err.Error(), "only upward")
	}

	cluster.Check(t, d.Stop())
	cluster.Check(t, d.Restart(t.Context()))
	add(t, probe.Join(t, d, id, "bob"), 4, 7)
	listed := decode[[]map[string]any](t, roomd("builds", "--json"))
	if build, _ := deployed["build"].(string); len(build) != 16 || len(listed) != 1 ||
		listed[0]["build"] != build || listed[0]["game"] != "count" || listed[0]["rooms"] != 1.0 {
		t.Errorf("deploy printed %v, and builds %v", deployed, listed)
	}
}

func TestDeploys(t *testing.T) {
	r := newRig(t, 1)
	r.run("a refusal names the cause and changes nothing", func(t *testing.T, r rig) {
		game, ann := r.playCount()
		room, before := "room "+ann.RoomID(), r.builds(game)
		taken := probe.Declare(t, r.API)
		for _, test := range []struct{ pairs, words []string }{
			{[]string{"value", "sum"}, []string{room, `drops field "value" of kind "counter"`, "nothing has changed"}},
			{[]string{"{ value: 0 }", `{ value: "" }`}, []string{room, `changes field "value"`}},
			{[]string{"version: 1", "version: 2"}, []string{room, "the state has version 1"}},
			{[]string{"value", "sum", "version: 1", "version: 2, reads: { oldest: 1 }"}, []string{room, "value"}},
			{[]string{"tick(room) {}", "tick(room) { room.nothing.x }"}, []string{room, "TypeError", "(game.ts:11:"}},
			{[]string{"tick(room) {}", "resumed() { process.exit(3) }"}, []string{room, "exit status 3"}},
			{[]string{"tick(room) {}", "async tick(room) {}"}, []string{"tick returns a promise", "Remove async"}},
			{[]string{"tick(room) {}", "tick: () => Promise.resolve()"}, []string{room, "tick returned a promise"}},
			{[]string{"const counters", `throw new Error("no map"); const counters`}, []string{"cannot start", "no map", "game.ts:3:"}},
			{[]string{"const counters", "await new Promise(() => {}); const counters"}, []string{"cannot start", "top level awaits"}},
			{withType(taken), []string{taken, `belongs to the game "probe"`}},
		} {
			r.refuses([]string{"deploy", count(t, game, test.pairs...)}, test.words...)
		}
		r.refuses([]string{"deploy", "--dry-run", count(t, game, "value", "sum")}, room, `drops field "value"`)
		if got := r.deploy("--dry-run", count(t, game, "upward", "up")); got.Tried != 1 || got.Build == before[0].Build {
			t.Errorf("a dry run gave %+v", got)
		}
		add(t, ann, 1, 3)
		if after := r.builds(game); !reflect.DeepEqual(before, after) || moved(ann) {
			t.Errorf("the builds were %+v, and are %+v\n%s", before, after, ann.EventLog())
		}
	})
	r.run("a migration keeps the state, and bars a rollback that cannot read it", func(t *testing.T, r rig) {
		game, ann := r.playCount()
		r.deploy(count(t, game, "value", "sum", "version: 1", `version: 2, reads: { oldest: 1 },
  migrate(from, state) { for (const e of state.entities) e.fields = { sum: 10 * e.fields.value }; }`))
		ann.AwaitResume(client.CauseTransfer)
		add(t, ann, 1, 21)
		r.refuses([]string{"deploy", "--rollback", game}, "room "+ann.RoomID(), "the state has version 2", "to go back, deploy the old code")
		add(t, ann, 1, 22)
	})
	r.run("an added field gets its default, and the same build again moves nothing", func(t *testing.T, r rig) {
		game, ann := r.playCount()
		first := r.builds(game)[0].Build
		if got := r.deploy(count(t, game)).Build; got != first || moved(ann) {
			t.Errorf("build %s became %s\n%s", first, got, ann.EventLog())
		}
		r.deploy(count(t, game, `"counter", { value: 0 }`, `"counter", { value: 0, unit: "pt" }`))
		total := probe.Get[map[string]any](ann.AwaitResume(client.CauseTransfer), "total")
		if got := fmt.Sprint(total); got != "map[unit:pt value:2]" {
			t.Errorf("the total is %s", got)
		}
	})
	r.run("interest holds through a deploy and a crash of Node", checkInterest)
	r.run("a game is removed once it has no room", func(t *testing.T, r rig) {
		game := newName()
		r.deploy(count(t, game, withType(game)...))
		id := create(t, r.API, game)
		r.refuses([]string{"deploy", "--remove", game}, id, "close them first")
		cluster.Must(r.roomd("rooms", "close", id))(t)
		cluster.Must(r.roomd("deploy", "--remove", game))(t)
		r.refuses([]string{"builds", game}, "no game named")
		r.refuses([]string{"rooms", "create", game}, game)
	})
	r.run("only a token with the right may deploy", func(t *testing.T, r rig) {
		game := newName()
		file := count(t, game)
		as := func(scope auth.Scope, args ...string) []string {
			claims := auth.Claims{Scope: scope, Subject: "ci"}
			if scope == auth.Player || scope == auth.Authority {
				claims.Types = []string{"*"}
			}
			return append(args, "--token", cluster.Must(r.Token(claims))(t))
		}
		cluster.Must(r.roomd(as(auth.Deploy, "deploy", file)...))(t)
		r.refuses(as(auth.Deploy, "hosts", "list"), "token")
		for _, scope := range []auth.Scope{auth.Player, auth.Backend, auth.Authority} {
			r.refuses(as(scope, "deploy", file), "token")
			r.refuses(as(scope, "deploy", "--remove", game), "token")
			token := as(scope)[1]
			_, err := r.Operator.Deploy(auth.WithToken(t.Context(), token), &roomdv1.DeployRequest{Build: r.builds(game)[0].Build})
			mentions(t, fmt.Sprint(err), "PermissionDenied")
		}
	})
	r.run("the router limits a bundle's size", func(t *testing.T, r rig) {
		stream := cluster.Must(r.Operator.UploadBuild(t.Context()))(t)
		for range limits.Bundle/limits.BundleChunk + 1 {
			_ = stream.Send(&roomdv1.UploadBuildRequest{Chunk: make([]byte, limits.BundleChunk)}) // the answer has the error
		}
		_, err := stream.CloseAndRecv()
		mentions(t, fmt.Sprint(err), "too large", fmt.Sprint(limits.Bundle))
	})
}
