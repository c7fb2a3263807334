//go:build tools

package project_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/cluster/webhook/signed"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/browser"
	"github.com/roomd-dev/roomd/test/cluster"
)

// addSquads puts the files of docs/matchmaking.md in a project.
func (p *project) addSquads() {
	for _, name := range []string{"game.ts", "queues.yaml", "index.html", "page.ts", "payout.ts"} {
		p.save(name, string(cluster.Must(os.ReadFile("../../examples/squads/"+name))(p.t)))
	}
}

func (p *project) roomd(args ...string) string {
	p.t.Helper()
	return strings.TrimSpace(cluster.Must(p.Run(p.t.Context(), args...))(p.t))
}

// killHostOf kills the host of the one open room of a type.
func (p *project) killHostOf(roomType string) {
	p.t.Helper()
	rooms := cluster.Must(p.Rooms.ListRooms(p.t.Context(), &roomdv1.ListRoomsRequest{Type: roomType}))(p.t).GetRooms()
	if len(rooms) != 1 {
		p.t.Fatalf("there are %d rooms of type %s, want 1", len(rooms), roomType)
	}
	host := cluster.Must(p.HostOf(p.t.Context(), rooms[0].GetId()))(p.t)
	cluster.Check(p.t, cluster.Signal(int(host.GetPid()), os.Kill))
}

// squadTab is a guest at the page of examples/squads.
type squadTab struct {
	*browser.Page
	actor, code string
}

const signedIn = ", your party's code is "

func openSquadTab(t *testing.T, address string) *squadTab {
	tab := &squadTab{Page: browser.Open(t, address)}
	tab.Resize(640, 300)
	shows(tab.Page, signedIn)
	tab.actor, tab.code, _ = strings.Cut(tab.Text("#code"), signedIn)
	return tab
}

func (tab *squadTab) enter(code string) {
	tab.Do(chromedp.SendKeys(chromedp.CSS("input"), code))
	tab.Click("#join button")
}

func (tab *squadTab) tap(times int) {
	for range times {
		tab.Click("#tap")
	}
}

func allShow(text string, tabs ...*squadTab) {
	for _, tab := range tabs {
		shows(tab.Page, text)
	}
}

func TestTwoPartiesQueuePlayAndArePaidThroughKills(t *testing.T) {
	t.Parallel()
	bank := newPayer(t, "payout.ts")
	p := bank.project
	p.addSquads()
	address := "http://" + p.start().Routers[0].HTTP + "/"
	addr := cluster.Must(embedded.FreeAddr("127.0.0.1"))(t)
	_, port, _ := net.SplitHostPort(addr)
	secret := p.roomd("webhooks", "add", "payouts", "http://"+addr, "--type", "squads")
	bank.env = []string{"NODE_NO_WARNINGS=1", "PORT=" + port, "WEBHOOK_SECRET=" + secret}
	bank.launch()

	ann, bob := openSquadTab(t, address), openSquadTab(t, address)
	shows(bob.Page, "Find a match")
	bob.Screenshot("alone")
	bob.enter("<b>CDFH</b>")
	shows(bob.Page, "invite code")
	bob.Screenshot("wrong-code")
	bob.enter(strings.ToLower(ann.code))
	cy := openSquadTab(t, address)
	dee := openSquadTab(t, address+"?code="+cy.code)
	everyone := []*squadTab{ann, bob, cy, dee}
	partiesAreWhole := func() {
		for pair := range slices.Chunk(everyone, 2) {
			allShow(fmt.Sprintf("Members: %s, %s\n", pair[0].actor, pair[1].actor), pair...)
		}
	}
	partiesAreWhole()
	ann.Screenshot("party")

	t.Log("any member may cancel")
	ann.Click("#queue")
	allShow("Waiting for ", ann, bob)
	bob.Click("#cancel")
	shows(ann.Page, "Find a match")
	bob.Wait("the ticket's end", func() bool { return !strings.Contains(bob.Text("#state"), "Waiting for ") })

	t.Log("a ticket outlasts the queue's host, and a reload")
	ann.Click("#queue")
	allShow("Waiting for ", ann, bob)
	bob.Screenshot("waiting")
	p.killHostOf("roomd.queue")
	ann.Do(chromedp.Reload())
	shows(ann.Page, "Waiting for ")
	cy.Click("#queue")
	allShow("Tap five times", everyone...)

	t.Log("so does the match")
	ann.tap(2)
	cy.tap(3)
	allShow(cy.actor+": 3", everyone...)
	allShow(ann.actor+": 2", everyone...)
	ann.Screenshot("match")
	p.killHostOf("squads")
	bob.Do(chromedp.Reload())
	shows(bob.Page, "Tap five times")
	ann.tap(3)
	wins := func(winners ...*squadTab) {
		for _, tab := range everyone {
			tab.Wait("the result", func() bool {
				note := tab.Text("#note")
				return strings.HasSuffix(note, " won") && strings.Contains(note, winners[0].actor) && strings.Contains(note, winners[1].actor)
			})
		}
		allShow("Find a match", ann, cy)
		partiesAreWhole()
	}
	wins(ann, bob)
	cy.Screenshot("result")

	t.Log("both parties play again")
	ann.Click("#queue")
	cy.Click("#queue")
	allShow("Tap five times", everyone...)
	if note := dee.Text("#note"); note != "" {
		t.Errorf("a member still sees %q in the next match", note)
	}
	dee.tap(5)
	wins(cy, dee)

	p.save("show.ts", `import { DatabaseSync } from "node:sqlite";
		const db = new DatabaseSync("ledger.db");
		console.log(JSON.stringify(db.prepare("SELECT event, actor, coins FROM payouts").all()));`)
	var ledger []struct {
		Event, Actor string
		Coins        int
	}
	eachIsPaidOnce := func() error {
		got, want := map[string]int{}, map[string]int{ann.actor: 100, bob.actor: 100, cy.actor: 100, dee.actor: 100}
		cluster.Check(t, json.Unmarshal([]byte(p.run(bank.env, "node", "show.ts")), &ledger))
		for _, row := range ledger {
			got[row.Actor] += row.Coins
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("the ledger has %v, want %v", got, want)
		}
		return nil
	}
	cluster.Await(t, eachIsPaidOnce)

	t.Log("a repeat and a forgery pay nothing")
	sender := signed.NewSender(time.Minute, 1)
	defer sender.Close()
	post := func(secret, id string) error {
		event := fmt.Appendf(nil, `{"id":%q,"emitted":{"name":"won","body":%q}}`, id, ledger[0].Actor)
		return sender.Post(t.Context(), signed.Endpoint{URL: "http://" + addr, Secrets: []string{secret}}, id, event)
	}
	cluster.Check(t, post(secret, ledger[0].Event))
	if post(signed.NewSecret(), "forged/1") == nil {
		t.Error("an event with another signature was accepted")
	}
	cluster.Check(t, eachIsPaidOnce())
}

func (p *project) queueIs(teams string) {
	p.t.Helper()
	cluster.Await(p.t, func() error {
		if list := p.roomd("queues", "list"); !strings.Contains(list, teams) {
			return fmt.Errorf("no queue has teams of %q:\n%s", teams, list)
		}
		return nil
	})
}

func TestDevAppliesTheQueuesBesideTheGame(t *testing.T) {
	p := newProject(t)
	p.addSquads()
	p.edit("queues.yaml", "team_size: 2", "team_size: 3")
	p.start("--hosts=1")
	p.prints("a match has 6 players")
	p.edit("game.ts", "capacity: 4", "capacity: 6")
	p.prints("created queue squads")
	p.edit("queues.yaml", "teams: 2", "taems: 2")
	p.prints("queues.yaml:3")
	p.edit("queues.yaml", "taems: 2\nteam_size: 3", "teams: 3\nteam_size: 1")
	p.prints("changed queue squads")
	p.queueIs("3 of 1")
}

func TestServeAppliesTheQueuesOnlyWhenTheyHaveChanged(t *testing.T) {
	p := newProject(t)
	p.addSquads()
	p.Dev = cluster.NewDev(t, cluster.DevOptions{Serve: true, Flags: []string{p.path("game.ts")}})
	p.queueIs("2 of 2")
	p.save("other.yaml", "{name: squads, type: squads, teams: 2, team_size: 1}")
	p.roomd("queues", "apply", p.path("other.yaml"))
	cluster.Check(t, p.Stop())
	cluster.Check(t, p.Restart(t.Context()))
	p.saved = 0
	p.queueIs("2 of 1")

	t.Log("a restored folder has no record of what was applied")
	cluster.Check(t, os.Remove(p.Dir+"/serve/queues.json"))
	cluster.Check(t, p.Signal(syscall.SIGHUP))
	p.prints("already has queue squads")
	p.queueIs("2 of 1")

	p.edit("queues.yaml", "teams: 2\nteam_size: 2", "teams: 4\nteam_size: 1")
	cluster.Check(t, p.Signal(syscall.SIGHUP))
	p.queueIs("4 of 1")
}
