package queues

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/internal/base/auth"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

type listed struct {
	Name, Room, Problem   string
	Tickets, MatchesTotal int
}

func (suite) TestTicketsOutliveAHostADrainAndANewDeclaration(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 6*cluster.Timeout)
	defer cancel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 3})
	roomd := func(args ...string) (string, error) {
		return cluster.Run(ctx, append([]string{"--addr", c.Addrs()[0], "--token", c.AdminToken}, args...)...)
	}
	apply := func(text string) (string, error) {
		file := filepath.Join(t.TempDir(), "queues.yaml")
		cluster.Check(t, os.WriteFile(file, []byte(text), 0o600))
		return roomd("queues", "apply", file)
	}
	applied := func(text, want string) {
		t.Helper()
		if out, err := apply(text); err != nil || strings.TrimSpace(out) != want {
			t.Fatalf("apply printed %q with the error %v, want %q", out, err, want)
		}
	}
	list := func() (queues []listed) {
		cluster.Check(t, json.Unmarshal([]byte(cluster.Must(roomd("queues", "list", "--json"))(t)), &queues))
		return queues
	}
	awaitListed := func(want listed) {
		t.Helper()
		cluster.Check(t, cluster.Eventually(ctx, func() error {
			if got := list(); !slices.Equal(got, []listed{want}) {
				return fmt.Errorf("the list has %v, want %v", got, want)
			}
			return nil
		}))
	}
	dial := func(actor string) *client.Client {
		token := cluster.Must(c.Token(auth.Claims{Scope: auth.Player, Subject: actor, Types: []string{"*"}}))(t)
		player := cluster.Must(client.Dial(client.Options{Addrs: c.Addrs(), Token: token}))(t)
		t.Cleanup(func() { player.Close() })
		return player
	}
	enter := func(actor string) *client.QueueTicket {
		return cluster.Must(dial(actor).Queue(ctx, "duel", client.QueueOptions{}))(t)
	}

	const duel, four = "{name: duel, type: tally, teams: 2, team_size: 1}\n", "{name: duel, type: tally, teams: 2, team_size: 2}\n"
	_, err := apply(duel + "---\n{name: a, type: taly, teams: 2, team_size: 1, pairing: mine}\n---\n{name: b, type: cards, teams: 20, team_size: 1, rating_backend: ranks}")
	for _, want := range []string{`unknown room type "taly": choose from arena`, `"mine" for its pairing`, "a match has 20 players", `unknown backend "ranks"`} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "roomd.queue") {
			t.Fatalf("got %v, want %q", err, want)
		}
	}
	applied(four, "created duel")
	applied(four, "unchanged duel")
	if _, err := dial("eve").JoinOrCreate(ctx, client.RoomFilter{Type: "roomd.queue"}, client.JoinOptions{}); err == nil || !strings.Contains(err.Error(), "only an operator") {
		t.Errorf("a player's join-or-create of a queue gives %v", err)
	}

	id, tickets := list()[0].Room, []*client.QueueTicket{enter("ann")}
	cluster.Must(c.HostOf(ctx, id))(t).Kill()
	tickets = append(tickets, enter("bob"))
	draining := cluster.Must(c.HostOf(ctx, id))(t).Name
	cluster.Must(roomd("drain", draining))(t)
	last := enter("cat")
	awaitListed(listed{"duel", id, "", 3, 0})

	applied(duel, "changed duel")
	rooms := map[string]bool{}
	for _, ticket := range tickets {
		rooms[cluster.Must(ticket.Match(ctx, client.JoinOptions{}))(t).RoomID()] = true
	}
	for id := range rooms {
		if match := cluster.Must(c.Rooms.GetRoom(ctx, &roomdv1.GetRoomRequest{Id: id}))(t).GetRoom(); len(match.GetSeats()) != 2 || match.GetProperties()["queue"] != "duel" {
			t.Fatalf("the two oldest are in %v", match)
		}
	}
	awaitListed(listed{"duel", id, "", 1, 1})

	t.Log("operators read the cause of a failure, and players do not")
	applied(strings.Replace(duel, "}", ", pairing: cards}", 1), "changed duel")
	cluster.Check(t, cluster.Eventually(ctx, func() error {
		if got := list(); !strings.HasPrefix(got[0].Problem, "pairing failed") {
			return fmt.Errorf("the list has %v", got)
		}
		return nil
	}))
	late := enter("dan")
	entered := late.Session().Properties()
	cluster.Check(t, cluster.Eventually(ctx, func() error {
		if got := last.Session().Properties(); got["tickets"] != "2" {
			return fmt.Errorf("a player has %v", got)
		}
		return nil
	}))
	described := cluster.Must(dial("eve").Get(ctx, id))(t)
	for _, got := range []map[string]string{last.Session().Properties(), entered, described.Properties} {
		if got["queue"] != "duel" || strings.Contains(fmt.Sprint(got), "pairing failed") {
			t.Errorf("a player reads %v", got)
		}
	}

	cluster.Must(roomd("queues", "remove", "duel"))(t)
	if _, err := last.Match(ctx, client.JoinOptions{}); !errors.Is(err, client.ErrCancelled) || len(list()) > 0 {
		t.Errorf("after the removal a ticket ends with %v, and the list has %v", err, list())
	}
}

func (suite) TestAMatchWhoseRoomClosesUnstartedIsMadeAgain(t *testing.T) {
	t.Parallel()
	ctx := probe.Context(t)
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t)})
	cluster.Check(t, c.Apply(ctx, probe.Type("brief", probe.EmptyTimeout(10*time.Millisecond))))
	declared := queue.Declaration{Name: "duel", Type: "brief", Teams: 2, TeamSize: 1, Params: json.RawMessage(`{"AtCreation":"panic"}`)}
	cluster.Must(probe.Dial(t, c.AdminToken, c.Addrs()...).Create(ctx, queue.Name, client.CreateOptions{Key: queue.Key("duel"), Params: declared}))(t)

	var tickets []*client.QueueTicket
	for _, actor := range []string{"ann", "bob"} {
		token := cluster.Must(c.Token(auth.Claims{Scope: auth.Player, Subject: actor, Types: []string{"*"}}))(t)
		tickets = append(tickets, cluster.Must(probe.Dial(t, token, c.Addrs()...).Queue(ctx, "duel", client.QueueOptions{}))(t))
	}
	cluster.Check(t, cluster.Eventually(ctx, func() error {
		listed, err := c.Rooms.ListRooms(ctx, &roomdv1.ListRoomsRequest{Type: "brief", IncludeClosed: true})
		if !slices.ContainsFunc(listed.GetRooms(), func(r *roomdv1.Room) bool { return r.GetPhase() == roomdv1.Phase_PHASE_CLOSED }) {
			return errors.Join(err, errors.New("no room has closed"))
		}
		return nil
	}))
	cluster.Must(c.AddHost(ctx, probe.FixedHost(t)))(t)
	for _, ticket := range tickets {
		cluster.Must(ticket.Match(ctx, client.JoinOptions{}))(t)
	}
}
