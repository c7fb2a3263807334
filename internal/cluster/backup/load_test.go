package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// inconsistency returns why no cluster could have been in a file's state. Check has seen to rooms' keys.
func inconsistency(all []*clusterpb.BackupItem) error {
	published, endings := map[string]map[uint64]bool{}, map[string]uint64{}
	bundles := map[string]bool{}
	for _, item := range all {
		if e := item.GetEvent(); e != nil {
			if published[e.GetRoomId()] == nil {
				published[e.GetRoomId()] = map[uint64]bool{}
			}
			if published[e.GetRoomId()][e.GetCounter()] = true; e.GetEnding() != nil {
				endings[e.GetRoomId()] = e.GetCounter()
			}
		}
		bundles[string(item.GetBundle())] = true
		for _, build := range item.GetDeployment().GetDeployment().GetBuilds() {
			if !bundles[build.GetDeployedBy()] {
				return fmt.Errorf("build %s is missing", build.GetId())
			}
		}
	}
	for _, item := range all {
		room := item.GetRoom()
		if room == nil {
			continue
		}
		id := room.GetRecord().GetSpec().GetId()
		state, _ := rooms.Decode(room.GetEntry())
		had, last := published[id], state.GetEmitted()
		if room.GetRecord().GetPublished() || !isOpen(room) && endings[id] > 0 {
			last++
		}
		for counter := uint64(1); counter <= last; counter++ {
			if !had[counter] && (room.GetRecord().GetPublished() || len(state.GetOutbox()) == 0 || counter < state.GetOutbox()[0].GetCounter()) {
				return fmt.Errorf("event %s/%d is neither in the file nor in the outbox", id, counter)
			}
			delete(had, counter)
		}
		if len(had) > 0 {
			return fmt.Errorf("room %s has not emitted %v", id, had)
		}
		delete(published, id)
	}
	for id, had := range published {
		if uint64(len(had)) != endings[id] {
			return fmt.Errorf("room %s is gone, and left the events %v and the ending %d", id, had, endings[id])
		}
	}
	return nil
}

// churn plays short matches under one key, until done.
func churn(ctx, done context.Context, c *client.Client, roomType, key string, payouts int) error {
	for done.Err() == nil {
		room, err := c.Create(ctx, roomType, client.CreateOptions{Key: key})
		for range payouts {
			if err == nil {
				_, err = c.SendCommand(ctx, room.ID, probe.NameOf(probe.Pay{}), probe.Pay{}, client.SendOptions{})
			}
		}
		if err == nil {
			_, err = c.CloseRoom(ctx, room.ID, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// redeploy gives a game a new build, which names its bundle's text, and drops the last.
func (s site) redeploy(n int) error {
	text := fmt.Sprint("bundle ", n)
	id, err := s.Logs.PutBundle(s.Context(), []byte(text))
	return errors.Join(err, s.Records.PutDeployment(s.Context(), "other", &clusterpb.Deployment{Builds: []*clusterpb.DeployedBuild{{Id: id, DeployedBy: text}}}))
}

func TestEachBackupUnderLoadIsConsistent(t *testing.T) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t), Router: cluster.Spec{Flags: []string{"--retention=1ms"}}})
	s, ctx, backend := connect(t, c.Etcd.Addr(), c.NATS.Addr()), probe.Context(t), probe.Dial(t, c.AdminToken, c.Addrs()...)
	types := []string{probe.Declare(t, c.API, probe.TickRate(0)), probe.Declare(t, c.API, probe.TickRate(0), probe.DurabilitySeen)}
	done, stop := context.WithCancel(ctx)
	var load errgroup.Group
	defer func() { stop(); s.check(load.Wait()) }()
	for i := range 8 {
		load.Go(func() error { return churn(ctx, done, backend, types[i%2], fmt.Sprint("key ", i), 1+i*i/4) })
	}

	// The run counts only once enough backups have met a room in each of these moments.
	var outrun, closing, swept int
	var all []*clusterpb.BackupItem
	for n := 0; outrun < 3 || min(closing, swept) < 5; n++ {
		if ctx.Err() != nil {
			t.Fatalf("too little happened in %d backups: %d outrun by events, %d rooms closing, %d swept", n, outrun, closing, swept)
		}
		load.Go(func() error { return s.redeploy(n) })
		all = items(t, s.backup(false))
		trailer := all[len(all)-1].GetTrailer()
		if err := inconsistency(all); err != nil || len(trailer.GetUnreadable()) > 0 {
			t.Fatalf("backup %d: %v %q", n, err, trailer.GetUnreadable())
		}
		saved, events := map[string]bool{}, uint64(0)
		for _, item := range all {
			if room := item.GetRoom(); room != nil {
				if saved[room.GetRecord().GetSpec().GetId()] = true; room.GetRecord().GetEnding() == nil && !isOpen(room) {
					closing++
				}
			} else if e := item.GetEvent(); e != nil {
				if events++; e.GetEnding() != nil && !saved[e.GetRoomId()] {
					swept++
				}
			}
		}
		if events > trailer.GetCursors()[0].GetLast() {
			outrun++
		}
	}
	t.Logf("%d backups were outrun by events, %d rooms closing, %d swept", outrun, closing, swept)
	s.checkUnbroken(all)

	first := slices.IndexFunc(all, func(item *clusterpb.BackupItem) bool { return item.GetEvent() != nil })
	expect(t, inconsistency(slices.Delete(slices.Clone(all), first, first+1)), all[first].GetEvent().GetRoomId())
}

// checkUnbroken checks that a file has the stream's events, up to the last cursor that it claims to serve.
func (s site) checkUnbroken(all []*clusterpb.BackupItem) {
	last := all[len(all)-1].GetTrailer().GetCursors()[0].GetLast()
	events := slices.DeleteFunc(slices.Clone(all), func(item *clusterpb.BackupItem) bool { return item.GetEvent() == nil })
	b := &saving{Stores: s.Stores}
	cluster.Must(b.eachEvent(s.Context(), s.end().At(0), s.end().At(last), func(bad *snapshot.BadEvents) { s.Error(bad) }, func(p snapshot.Published) error {
		if got := events[p.Cursor.Seq()-1].GetEvent().GetId(); got != p.Event.GetId() {
			return fmt.Errorf("at %s the file has %s, and the stream %s", p.Cursor, got, p.Event.GetId())
		}
		return nil
	}))(s)
}

func TestRoomsAndBuildsThatComeAndGoAfterTheRecordsAreRead(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.open("swept")
	s.publish(s.emit("swept"))
	// A bundle that does not compress reaches the file between the survey and the rooms' logs.
	text := make([]byte, 1<<20)
	_, _ = rand.Read(text) // never fails
	old := &clusterpb.DeployedBuild{Id: cluster.Must(s.Logs.PutBundle(t.Context(), text))(t)}
	s.check(s.Records.PutDeployment(t.Context(), "other", &clusterpb.Deployment{Builds: []*clusterpb.DeployedBuild{old}}))
	meanwhile := sync.OnceFunc(func() {
		s.open("late")
		s.publish(s.emit("late"))
		s.publish(&roomdv1.Event{Id: "swept/2", RoomId: "swept", Counter: 2, What: &roomdv1.Event_Ending{}})
		s.check(errors.Join(s.Logs.Remove(t.Context(), "swept"), s.Records.Replace(t.Context(), "swept", s.survey().Rooms["swept"], nil), s.redeploy(1)))
	})
	var file []byte
	s.check(s.Write(t.Context(), Sender(func(chunk []byte) error {
		if file = append(file, chunk...); len(file) > 1<<10 {
			meanwhile()
		}
		return nil
	}), false))

	start, again := s.end().At(0), restored(t, file, false)
	expect(t, again.after(start), "[swept/1 swept/2]")
	got := again.survey()
	builds := got.Deployments["other"].GetBuilds()
	if len(got.Rooms) > 0 || len(builds) != 2 || builds[1].GetId() != old.GetId() {
		t.Fatalf("the rooms are %v, and the builds %v", got.Rooms, builds)
	}
	for _, build := range builds {
		cluster.Must(again.Logs.Bundle(t.Context(), build.GetId()))(t)
	}
}
