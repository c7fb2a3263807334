package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	stock "github.com/roomd-dev/roomd/games/queue"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/cluster"
)

const (
	killEvery = 1500 * time.Millisecond
	// queueLives is how long the queue's own host is spared. A room whose hosts keep dying
	// within 10 s counts as their cause, and is resumed less and less often.
	queueLives   = 11 * time.Second
	roundTimeout = 2 * time.Minute
	// ratingGap is the mean distance from one player's rating to the next.
	ratingGap = 20
	narrowFor = 12 * time.Second
)

// queuer is a player who comes alone, or in a party of two.
type queuer struct {
	*client.Client
	actor  string
	party  *client.Party
	leader *queuer // of its party, unless it is that itself
}

// kills has every player queue at once. Ratings differ and windows widen slowly, so that matches are made throughout the round.
func (c *queue) kills(ctx context.Context, results *report) (err error) {
	s, err := startServers(ctx, setup{host: benchHost})
	if err != nil {
		return err
	}
	defer func() { err = s.finish(ctx, err) }()
	_, err = s.AddRouter(ctx, cluster.Spec{})
	if err := errors.Join(err, s.addHost(ctx), s.addHost(ctx)); err != nil {
		return err
	}
	narrow := twoAgainstTwo("kept")
	narrow.RatingClaim, narrow.Window, narrow.WindowGrowth = "rating", new(0.0), ratingGap/2
	id, err := createQueue(ctx, s, narrow)
	if err != nil {
		return err
	}
	players, err := c.gather(ctx, s)
	for _, p := range players {
		defer p.Close()
	}
	if err != nil {
		return err
	}
	killer := &killer{servers: s, queue: id}
	var failed atomic.Int64
	for round := range c.Rounds {
		progress("Round %d.", round+1)
		var group errgroup.Group
		group.Go(func() error { return openLater(ctx, s, id, narrow) })
		err := killer.during(ctx, func() { playRound(ctx, players, &failed) })
		if err := errors.Join(err, group.Wait(), declare(ctx, s, id, narrow)); err != nil {
			return err
		}
	}
	results.add(
		figure{Name: "hosts_killed", Value: float64(killer.hosts), Unit: "times", AtLeast: float64(2 * c.Rounds)},
		figure{Name: "queue_host_killed", Value: float64(killer.queues), Unit: "of those", AtLeast: float64(c.Rounds)},
		figure{Name: "routers_killed", Value: float64(killer.routers), Unit: "times", AtLeast: float64(c.Rounds)},
		figure{Name: "errors", Value: float64(failed.Load()), Unit: "players", None: true},
	)
	return c.checkMatches(ctx, s, players, results)
}

// openLater lifts the limit on ratings, so that the round's last players need not wait for each other's windows.
func openLater(ctx context.Context, s *servers, id string, d stock.Declaration) error {
	if err := sleep(ctx, narrowFor); err != nil {
		return err
	}
	d.Window, d.WindowGrowth = nil, 0
	return declare(ctx, s, id, d)
}

func declare(ctx context.Context, s *servers, id string, d stock.Declaration) error {
	ctx, cancel := context.WithTimeout(ctx, cluster.Timeout)
	defer cancel()
	_, err := s.backend.SendCommand(ctx, id, "declare", d, client.SendOptions{})
	return err
}

// gather puts half of the players in parties.
func (c *queue) gather(ctx context.Context, s *servers) (players []*queuer, _ error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	random := rand.New(rand.NewPCG(1, 2))
	for i := range c.Players {
		dialled, err := dialPlayer(s, actorName(0, i), fmt.Appendf(nil, `{"rating":%d}`, random.IntN(ratingGap*c.Players)))
		if err != nil {
			return players, err
		}
		players = append(players, &queuer{Client: dialled, actor: actorName(0, i)})
	}
	var group errgroup.Group
	group.SetLimit(parallelSetups)
	for i := 0; i < len(players); i += 2 * teamSize {
		leader, friend := players[i], players[i+1]
		friend.leader = leader
		group.Go(func() (err error) {
			if leader.party, err = leader.CreateParty(ctx, client.PartyOptions{}); err == nil {
				friend.party, err = friend.JoinParty(ctx, leader.party.Code(), client.PartyOptions{})
			}
			return err
		})
	}
	return players, group.Wait()
}

func playRound(ctx context.Context, players []*queuer, failed *atomic.Int64) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	var group errgroup.Group
	for _, p := range players {
		group.Go(func() error {
			match, err := p.findMatch(ctx)
			if err == nil {
				err = match.Leave(ctx)
			}
			if err != nil && failed.Add(1) <= 10 {
				progress("%s: %v", p.actor, err)
			}
			return nil
		})
	}
	_ = group.Wait() // each has counted its own failure
}

func (p *queuer) findMatch(ctx context.Context) (*client.Session, error) {
	if p.party == nil {
		ticket, err := p.Queue(ctx, "pairs", client.QueueOptions{})
		if err != nil {
			return nil, err
		}
		return ticket.Match(ctx, client.JoinOptions{})
	}
	if p.leader == nil {
		if _, err := p.party.Queue(ctx, "pairs", client.QueueOptions{}); err != nil {
			return nil, err
		}
	}
	for {
		switch event, err := p.party.Next(ctx); e := event.(type) {
		case nil:
			return nil, err
		case client.PartyMatch:
			return e.Session, nil
		case client.PartyFailed:
			return nil, e.Err
		}
	}
}

// killer kills two hosts for each router, and starts each again.
type killer struct {
	*servers
	queue                  string
	hosts, routers, queues int
	queueKilledAt          time.Time
}

func (k *killer) during(ctx context.Context, play func()) (err error) {
	playing, over := context.WithCancel(ctx)
	go func() {
		defer over()
		play()
	}()
	for err == nil && sleep(playing, killEvery) == nil {
		err = k.kill(ctx)
	}
	<-playing.Done()
	return errors.Join(err, ctx.Err())
}

func (k *killer) kill(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, cluster.Timeout)
	defer cancel()
	if (k.hosts+k.routers)%3 == 1 {
		return k.killRouter(ctx)
	}
	victim, err := k.HostOf(ctx, k.queue)
	if err != nil {
		return err
	}
	if time.Since(k.queueKilledAt) >= queueLives {
		k.queueKilledAt, k.queues = time.Now(), k.queues+1
	} else {
		others := slices.DeleteFunc(slices.Clone(k.Hosts), func(host *cluster.Process) bool { return host == victim || !host.Running() })
		victim = others[rand.IntN(len(others))]
	}
	victim.Kill()
	k.hosts++
	spec := k.hostSpec
	spec.Name = victim.Name
	_, err = k.AddHost(ctx, spec)
	return err
}

func (k *killer) killRouter(ctx context.Context) error {
	name := fmt.Sprint("router-", 1+k.routers%2)
	for _, router := range k.Routers {
		if router.Name == name && router.Running() {
			router.Kill()
		}
	}
	k.routers++
	_, err := k.AddRouter(ctx, cluster.Spec{Name: name})
	return err
}

// checkMatches goes by what the matches' rooms have stored, and not by what the clients say.
func (c *queue) checkMatches(ctx context.Context, s *servers, players []*queuer, results *report) error {
	type place struct {
		room string
		team int
	}
	places, short, unused := map[string]map[place]bool{}, 0, 0
	for listed, err := range s.backend.List(ctx, client.ListOptions{Type: "kept"}) {
		if err != nil {
			return err
		}
		snapshot, err := s.Snapshot(ctx, listed.ID)
		if err != nil {
			return err
		}
		var teams [2]int
		for _, entrant := range snapshot.GetState().GetEntities() {
			team, err := teamOf(entrant)
			if err != nil {
				return err
			}
			if teams[team]++; places[entrant.GetId()] == nil {
				places[entrant.GetId()] = map[place]bool{}
			}
			places[entrant.GetId()][place{listed.ID, team}] = true
		}
		if teams == [2]int{} {
			unused++
		} else if teams != [2]int{teamSize, teamSize} {
			short++
		}
	}
	lost, doubled, split := 0, 0, 0
	for _, p := range players {
		lost, doubled = lost+max(0, c.Rounds-len(places[p.actor])), doubled+max(0, len(places[p.actor])-c.Rounds)
		for at := range places[p.actor] {
			if p.leader != nil && !places[p.leader.actor][at] {
				split++
			}
		}
	}
	results.add(
		figure{Name: "lost", Value: float64(lost), Unit: "tickets", None: true},
		figure{Name: "doubled", Value: float64(doubled), Unit: "tickets", None: true},
		figure{Name: "split", Value: float64(split), Unit: "parties", None: true},
		figure{Name: "short_matches", Value: float64(short), Unit: "rooms", None: true},
		figure{Name: "unused_rooms", Value: float64(unused), Unit: "rooms"},
	)
	return nil
}

func teamOf(entrant *roomdv1.Entity) (team int, _ error) {
	err := room.Body(entrant.GetFields()[0].GetValue()).Decode(&team)
	if err == nil && team != 0 && team != 1 {
		err = fmt.Errorf("%s is in team %d", entrant.GetId(), team)
	}
	return team, err
}
