//go:build tools && linux

package typescript

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func checkPairing(t *testing.T, r rig) {
	const file = "testdata/chase.ts"
	r.deploy(file)
	declaration := fmt.Sprintf("{name: chase, type: %s, teams: 2, team_size: 1, pairing: chase.pairing, properties: [role]}", probe.Declare(t, r.API, probe.OfGame("chase")))
	cluster.Must(r.roomd("queues", "apply", writeFile(t, "queues.yaml", declaration)))(t)
	enter := func(actor, role string) *client.QueueTicket {
		return cluster.Must(probe.DialAs(t, r, actor).Queue(probe.Context(t), "chase", client.QueueOptions{Properties: map[string]string{"role": role}}))(t)
	}
	meet := func(tickets ...*client.QueueTicket) {
		t.Helper()
		rooms := map[string]bool{}
		for _, ticket := range tickets {
			rooms[cluster.Must(ticket.Match(probe.Context(t), client.JoinOptions{}))(t).RoomID()] = true
		}
		if len(rooms) != 1 {
			t.Fatalf("the players are in the rooms %v", rooms)
		}
	}
	first, second, third, goose := enter("ann", "fox"), enter("bob", "fox"), enter("cat", "fox"), enter("dan", "goose")
	meet(first, enter("eve", "hen"))

	r.deploy(writeFile(t, "chase.ts", strings.Replace(string(cluster.Must(os.ReadFile(file))(t)), `"hen"`, `"goose"`, 1)))
	meet(second, goose)
	meet(third, enter("fay", "goose"))
}
