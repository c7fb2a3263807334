//go:build tools

package project_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// dieAtCommit kills a program as soon as it has paid, so before it saves its cursor or answers its webhook.
const dieAtCommit = `import { DatabaseSync } from "node:sqlite";
const { exec } = DatabaseSync.prototype;
DatabaseSync.prototype.exec = function (sql: string) {
  exec.call(this, sql);
  if (sql === "COMMIT") process.kill(process.pid, "SIGKILL");
};`

const showLedger = `import { db } from "./ledger.ts";
const rows = (sql: string) => db.prepare(sql).all().map((row) => Object.values(row).join(" ")).join(", ");
console.log(rows("SELECT * FROM wallets ORDER BY actor") + "; held: " + rows("SELECT actor FROM payouts WHERE held"));`

// saveBackend adds the programs of docs/backends.md, each of which begins with its file's name.
func (p *project) saveBackend() {
	manual := string(cluster.Must(os.ReadFile("../../docs/backends.md"))(p.t))
	blocks := regexp.MustCompile("(?s)```ts\n(// (\\w+\\.ts)\n.*?)```").FindAllStringSubmatch(manual, -1)
	if len(blocks) == 0 || len(blocks) != strings.Count(manual, "```ts\n") {
		p.t.Fatal("each block of TypeScript in docs/backends.md must begin with a file's name")
	}
	for _, block := range blocks {
		p.save(block[2], block[1])
	}
}

// payer is one of the manual's two backends, with a ledger of its own.
type payer struct {
	*project
	program string
	env     []string
	cmd     *exec.Cmd
	log     strings.Builder // to be read once it has ended
}

func newPayer(t *testing.T, program string) *payer {
	p := &payer{project: initProject(t), program: program}
	p.saveBackend()
	p.save("die.ts", dieAtCommit)
	p.save("show.ts", showLedger)
	t.Cleanup(func() {
		if p.kill(); t.Failed() {
			t.Logf("%s printed:\n%s", program, &p.log)
		}
	})
	return p
}

func (p *payer) use(c *cluster.Cluster) {
	var routers []string
	for _, router := range c.Routers {
		routers = append(routers, "http://"+router.HTTP)
	}
	p.env = append(p.env, "NODE_NO_WARNINGS=1", "ROUTERS="+strings.Join(routers, ","))
	p.save("backend.token", cluster.Must(c.Token(auth.Claims{Scope: auth.Backend, Subject: "payouts"}))(p.t)+"\n")
}

func (p *payer) launch(flags ...string) {
	p.cmd = exec.CommandContext(context.WithoutCancel(p.t.Context()), "node", append(flags, p.program)...)
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = p.dir, append(os.Environ(), p.env...), &p.log, &p.log
	cluster.Check(p.t, p.cmd.Start())
}

func (p *payer) kill() {
	if p.cmd != nil && p.cmd.ProcessState == nil {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
	}
}

func (p *payer) ends() {
	p.t.Helper()
	late := context.AfterFunc(probe.Context(p.t), func() { _ = p.cmd.Process.Kill() })
	if err := p.cmd.Wait(); !late() || err == nil {
		p.t.Fatalf("%s did not fail by itself: %v", p.program, err)
	}
}

func (p *payer) holds(want string) {
	p.t.Helper()
	cluster.Await(p.t, func() error {
		if got := strings.TrimSpace(p.run(p.env, "node", "show.ts")); got != want {
			return fmt.Errorf("the ledger of %s has %q, want %q", p.program, got, want)
		}
		return nil
	})
}

func roomd(t *testing.T, c *cluster.Cluster, args ...string) string {
	t.Helper()
	return cluster.Must(cluster.Run(probe.Context(t), append(args, "--addr="+strings.Join(c.Addrs(), ","), "--token="+c.AdminToken)...))(t)
}

// deal seats the winner and a loser at a table of cards whose key is the winner, and begins their match.
func deal(t *testing.T, c *cluster.Cluster, winner string) {
	room := cluster.Must(probe.Dial(t, c.AdminToken, c.Addrs()...).Create(probe.Context(t), "cards", client.CreateOptions{Key: winner}))(t).ID
	first := probe.Join(t, c, room, winner)
	probe.Join(t, c, room, "loser")
	cluster.Check(t, cluster.Must(first.Command("start", nil))(t).Durable(probe.Context(t)))
}

// forfeit has the loser leave the table with this key, which pays the other player.
func forfeit(t *testing.T, c *cluster.Cluster, key string) {
	loser := probe.Dial(t, cluster.Must(c.PlayerToken("loser"))(t), c.Addrs()...)
	cluster.Check(t, cluster.Must(loser.JoinKey(probe.Context(t), key, client.JoinOptions{}))(t).Leave(probe.Context(t)))
}

func TestTheManualsBackendPaysExactlyOnce(t *testing.T) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1})
	c.Routers[0].AwaitLog(t, "elected supervisor")
	cluster.Must(c.AddRouter(t.Context(), cluster.Spec{}))(t)
	stream, webhook := newPayer(t, "stream.ts"), newPayer(t, "webhook.ts")
	both := []*payer{stream, webhook}
	win := func(c *cluster.Cluster, winner string) {
		deal(t, c, winner)
		forfeit(t, c, winner)
	}
	hold := func(want string) {
		t.Helper()
		stream.holds(want)
		webhook.holds(want)
	}
	addr := cluster.Must(embedded.FreeAddr("127.0.0.1"))(t)
	_, port, _ := net.SplitHostPort(addr)
	webhook.env = []string{"PORT=" + port, "WEBHOOK_SECRET=" + roomd(t, c, "webhooks", "add", "payouts", "http://"+addr, "--type", "cards")}

	t.Log("each backend dies between paying and saying so")
	for _, p := range both {
		p.use(c)
		p.launch("--import=./die.ts")
	}
	win(c, "ann")
	for _, p := range both {
		p.ends()
	}
	hold("ann 100; held:")
	t.Log("each is sent that payout again, since no other could kill it a second time")
	for _, p := range both {
		p.launch("--import=./die.ts")
		p.ends()
		p.launch()
	}
	win(c, "bob")
	hold("ann 100, bob 100; held:")

	t.Log("the router that serves the stream, and sends the webhooks, dies")
	c.Routers[0].Kill()
	win(c, "cy")
	hold("ann 100, bob 100, cy 100; held:")
	stream.makesEveryCall(c)

	t.Log("a match is paid after the backup, and is won again after the restore")
	deal(t, c, "dee")
	deal(t, c, "eve")
	file := filepath.Join(t.TempDir(), "backup")
	roomd(t, c, "backup", file)
	forfeit(t, c, "dee")
	hold("ann 100, bob 100, cy 100, dee 100; held:")
	stream.kill()
	webhook.kill()
	c.Routers[1].Kill()

	restored := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1})
	roomd(t, restored, "restore", file)
	webhook.env = append(webhook.env, "WEBHOOK_SECRET="+roomd(t, restored, "webhooks", "resume", "payouts"))
	webhook.launch()
	stream.use(restored)
	stream.launch()
	if stream.ends(); !strings.Contains(stream.log.String(), "cursor_expired") {
		t.Error("the stream did not stop at a cursor from after the backup")
	}
	stream.save("rewind.ts", `import { db } from "./ledger.ts"; db.exec("DELETE FROM place");`)
	stream.run(stream.env, "node", "rewind.ts")
	stream.launch()
	forfeit(t, restored, "dee")
	forfeit(t, restored, "eve")
	hold("ann 100, bob 100, cy 100, dee 100, eve 100; held: dee")
}

// makesEveryCall runs the manual's calls and then the rest, while the first of its routers is dead.
func (p *payer) makesEveryCall(c *cluster.Cluster) {
	t := p.t
	printed := p.run(p.env, "node", "table.ts")
	var made struct {
		Room, Token string
		Table       struct{ Announcement string }
	}
	cluster.Check(t, json.Unmarshal([]byte(printed), &made))
	claims := cluster.Must(auth.Peek(made.Token))(t)
	if made.Table.Announcement != "Last round" || claims.Subject != "ann" || string(claims.Custom) != `{"rank":3}` {
		t.Errorf("table.ts printed %+v, with the claims %+v", made.Table, claims)
	}
	cluster.Must(probe.Dial(t, made.Token, c.Addrs()...).Join(probe.Context(t), made.Room, client.JoinOptions{}))(t)
	p.save("rest.ts", `import assert from "node:assert/strict";
		import { backend } from "./roomd.ts";
		const id = process.argv[2]!;
		assert.equal((await backend.create("cards", { requestId: "match-7", reserved: ["ann"] })).id, id);
		assert.deepEqual((await backend.get(id)).seats, [{ actor: "ann", spectator: false, inGrace: false }]);
		assert.deepEqual((await backend.actorRooms("ann")).map((room) => room.id), [id]);
		assert.equal((await Array.fromAsync(backend.list({ includeClosed: true, pageSize: 1 }))).length, 4);

		await backend.sendCommand(id, "announce", { text: "A repeat" }, { requestId: "announcement-7" });
		await assert.rejects(backend.sendCommand(id, "no such command"), { code: "rejected", retryable: false });
		const snapshot = await backend.snapshot(id);
		assert.equal(snapshot.entities.get("table")?.fields.announcement, "Last round");
		assert.ok(snapshot.epoch > 0 && snapshot.seats.length === 1 && Date.now() - +snapshot.writtenAt < 120_000);

		const token = await backend.playerToken("bob", { types: ["cards"], create: true, ttlMs: 90_000 });
		const { types, create, exp, iat } = JSON.parse(Buffer.from(token.split(".")[1]!, "base64url").toString());
		assert.deepEqual([types, create, Math.round((exp - iat) / 10)], [["cards"], true, 9]);

		const { ending } = await backend.closeRoom(id, { detail: "enough" });
		assert.deepEqual([ending?.reason, ending?.detail], ["requested", "enough"]);
		for await (const event of backend.events({ roomId: id })) {
		  assert.deepEqual([event.id, event.name, event.ending], [id + "/1", "", ending]);
		  break;
		}
		for await (const { name, roomId } of backend.events()) {
		  const { entities } = await backend.snapshot(roomId);
		  assert.deepEqual([name, entities.get("deck")?.audience, entities.get("hand/ann")?.audience], ["payout", [], ["ann"]]);
		  break;
		}
		await assert.rejects(backend.sendCommand(id, "announce", { text: "Late" }), { code: "room_closed" });
		await assert.rejects(backend.get("no/such room"), { code: "not_found" });
		await assert.rejects(backend.events({ cursor: "not\na cursor" }).next(), { code: "invalid" });`)
	p.run(p.env, "node", "rest.ts", made.Room)
}
