//go:build tools

package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// runLobbies runs the blocks of that page as one program.
func (p *project) runLobbies(t *testing.T) {
	const before = `
		const client = Client.guest(%[1]q), friend = Client.guest(%[1]q), stranger = Client.guest(%[1]q);
		const shown = [], played = [];
		const show = (text) => shown.push(text), play = (session) => played.push(session.roomId);
	`
	const after = `
		const open = await stranger.joinOrCreate({ type: "arena" });
		const listed = () => shown.some((text) => text.includes(open.roomId + ": "));
		for (let i = 0; i < 1000 && !(played.length === 2 && listed()); i++) await new Promise((next) => setTimeout(next, 20));
		stop();
		const again = await friend.joinOrCreate({ type: "arena", key: "plaza" });
		console.log(theirs.roomId === mine.roomId, again.roomId === plaza.roomId, listed(), played.length === 2 && played[0] === played[1]);
		for (const each of [client, friend, stranger]) each.close();`
	duo := queue.Declaration{Name: "duo", Type: "tally", Teams: 1, TeamSize: 2, Guests: true}
	operator := probe.Dial(t, p.dev.AdminToken, p.dev.Addrs()...)
	cluster.Must(operator.Create(probe.Context(t), queue.Name, client.CreateOptions{Key: queue.Key(duo.Name), Params: duo}))(t)

	program := `import { Client } from "@roomd/client";` + fmt.Sprintf(before, "http://"+p.router)
	manual := string(cluster.Must(os.ReadFile(filepath.Join(p.sdk, "../../docs/lobbies.md")))(t))
	for _, block := range regexp.MustCompile("(?s)```ts\n(.*?)```").FindAllStringSubmatch(manual, -1) {
		program += block[1]
	}
	p.write(t, "lobbies.ts", program+after)
	if got := strings.TrimSpace(run(t, p.dir, "node", "lobbies.ts")); got != "true true true true" {
		t.Errorf("by code, by key, in the list and as a party: %s", got)
	}
}
