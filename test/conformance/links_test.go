package conformance

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

var fullSize = flag.Bool("full-size", false, "give the slow-link scenarios the largest view, at 500 kbit/s; it takes minutes")

var links = []scenario{
	{"slow-link", slowLink},
	{"slow-link-dies", slowLinkDies},
	{"wrong-port", wrongPort},
}

const (
	slowRate = 500_000
	// filler is text that JSON must escape, and that parts will cut in mid-character.
	filler      = `a line of "text" with é and 😀 in it.` + "\n"
	fillerBytes = 60 << 10
)

func fillerOf(n int) string { return fmt.Sprint(n, strings.Repeat(filler, fillerBytes/len(filler))) }

// largeRoom fills a room with so many bytes that only bob sees. It returns the room, and a player who is in it.
func (r *rig) largeRoom(bytes int) (id string, ann *player) {
	r.Helper()
	if *fullSize {
		bytes = limits.State
	}
	id = r.room(probe.TickRate(0))
	ann = r.player("ann").join(id)
	for n := range bytes / fillerBytes {
		ann.durable(ann.put(fmt.Sprint("slab-", n), fillerOf(n)))
	}
	return id, ann
}

func (p *player) put(id, text string) uint64 {
	p.Helper()
	return ask[uint64](p, request{Op: "command", Name: "Put", Body: convert[json.RawMessage](map[string]any{
		"ID": id, "Text": text, "Private": true, "To": []string{"bob"},
	})})
}

// joinSlowly has bob join over a slow link. It returns once he has his seat, with a wait for his view.
func (r *rig) joinSlowly(id string, ann *player, bitsPerSecond int, more ...string) (bob *player, link *cluster.Proxy, await func()) {
	r.Helper()
	if link = cluster.NewProxy(r, r.router); *fullSize {
		bitsPerSecond = slowRate
	}
	link.Slow(bitsPerSecond)
	bob = r.player("bob", append([]string{link.Addr()}, more...)...)
	began, joined := time.Now(), make(chan error, 1)
	go func() {
		_, err := bob.try(10*cluster.Timeout, request{Op: "join", Name: id})
		joined <- err
	}()
	ann.next("seat_joined")
	return bob, link, func() {
		r.Helper()
		cluster.Check(r, <-joined)
		r.Logf("joined in %.1f s", time.Since(began).Seconds())
	}
}

// slowLink has a view take longer than a connection may be silent, while more changes than may wait for a client.
func slowLink(r *rig) {
	id, ann := r.largeRoom(420 << 10)
	bob, _, await := r.joinSlowly(id, ann, slowRate)
	ann.do(probe.Say{N: 1, To: "bob"})
	const changes = limits.ClientBacklog/fillerBytes + 20
	for n := range changes {
		ann.answer(ann.put("slab-0", fillerOf(n)))
	}
	ann.do(probe.Remove{ID: "slab-1"})
	ann.do(probe.Say{N: 1, Bytes: 1, To: "bob"})
	await()

	r.equalJSON("the first message", bob.next("message").Body, `{"I":0,"Text":""}`)
	r.equalJSON("the second message", bob.next("message").Body, `{"I":0,"Text":"x"}`)
	bob.sees("slab-0", probe.Item{Text: fillerOf(changes - 1)})
	bob.sees("slab-1", nil)
	bob.sees("slab-2", probe.Item{Text: fillerOf(2)})
	bob.durable(bob.send(probe.Count{N: 1}))
	bob.checkChanges()
	r.equal("interruptions", len(bob.all("recovering"))+len(ann.all("grace_started")), 0)
	if progress := ask[[]float64](bob, request{Op: "progress"}); len(progress) < 2 || !slices.IsSorted(progress) || progress[len(progress)-1] != 1 {
		r.Errorf("the progress was %v", progress)
	}
}

// slowLinkDies wants both ends to notice that a link has died in the middle of a view.
func slowLinkDies(r *rig) {
	id, ann := r.largeRoom(420 << 10)
	spare := cluster.NewProxy(r, r.router)
	spare.Cut()
	bob, link, await := r.joinSlowly(id, ann, slowRate, spare.Addr())
	link.BlackHole()
	died := time.Now()
	ann.next("grace_started", about("bob"))
	r.Logf("the router noticed after %.1f s", time.Since(died).Seconds())
	spare.Heal()
	await()
	bob.sees("slab-2", probe.Item{Text: fillerOf(2)})
}

// slowLinkFailover wants the view of the old epoch given up, and the connection kept.
func slowLinkFailover(r *rig) {
	id, ann := r.largeRoom(900 << 10)
	owner := r.spareHost(id)
	bob, _, await := r.joinSlowly(id, ann, 4*slowRate)
	cluster.Await(r, func() error {
		if len(ask[[]float64](bob, request{Op: "progress"})) == 0 {
			return errors.New("none of the view has arrived")
		}
		return nil
	})
	owner.Kill()
	await()
	resumed := bob.next("resumed")
	r.equal("the cause", resumed.Cause, "failover")
	r.equal("the next view's epoch", bob.next("updated").View.Epoch, resumed.Epoch)
	r.equal("the first view's epoch", bob.all("updated")[0].View.Epoch, resumed.Epoch)
	bob.sees("slab-2", probe.Item{Text: fillerOf(2)})
	r.equal("resumes", len(bob.all("resumed")), 1)
}

func wrongPort(r *rig) {
	id := r.room()
	wrong, words := r.Routers[0].GRPC, "HTTP address"
	if wrong == r.router {
		wrong, words = r.Routers[0].HTTP, "gRPC address"
	}
	lost := r.player("ann", wrong)
	for _, op := range []string{"get", "join", "create"} {
		lost.refused(request{Op: op, Name: id}, "wrong_address", words)
	}
	r.equal("the room, by the second address", ask[room](r.player("bob", wrong, r.router), request{Op: "get", Name: id}).ID, id)
	r.player("cat", wrong, r.router).join(id)
}
