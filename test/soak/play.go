package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/codec/plainjson"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// stay is how long a player plays.
const stay = 2 * time.Second

// brief has seats for every worker's players, since all may be matched to one room.
func brief(name string, options ...probe.Option) *roomdv1.RoomType {
	return probe.Type(name, append(options, probe.Capacity(limits.Seats, 0), probe.TickRate(5), probe.SnapshotInterval(500*time.Millisecond),
		probe.Grace(500*time.Millisecond), probe.EmptyTimeout(2*time.Second), probe.Notice(100*time.Millisecond))...)
}

var roomTypes = []*roomdv1.RoomType{brief("plain"), brief("seen", probe.DurabilitySeen), brief("matched")}

// kinds is the number of ways in which playRoom makes and ends a room.
const kinds = 6

// playRoom takes the nth room through its life. Every room, key and actor is
// new, so that whatever is kept by name piles up.
func (r *rig) playRoom(ctx context.Context, n int) (err error) {
	ctx, cancel := context.WithTimeout(ctx, cluster.Timeout)
	defer cancel()
	declared := roomTypes[n%len(roomTypes)].GetName()
	host, err := r.dial()
	if err != nil {
		return err
	}
	defer host.Close()
	first, err := r.open(ctx, host, declared)
	if err != nil {
		return unlessClosed(fmt.Errorf("open a room of type %s: %w", declared, err))
	}
	r.counts.add(rooms)
	var players errgroup.Group
	players.Go(func() error { return unlessClosed(r.playSession(ctx, first, n/kinds%2 == 0)) })
	players.Go(func() error { return unlessClosed(r.playSocket(ctx, first.RoomID(), n)) })
	players.Go(func() error {
		guest, err := r.dial()
		if err != nil {
			return err
		}
		defer guest.Close()
		session, err := guest.Join(ctx, first.RoomID(), client.JoinOptions{})
		if err == nil {
			err = r.playSession(ctx, session, n%2 == 0)
		}
		return unlessClosed(err)
	})
	if err = players.Wait(); err == nil && n%2 == 0 { // the others end by standing empty
		_, err = r.backend.CloseRoom(ctx, first.RoomID(), "")
	}
	if err = unlessClosed(err); err != nil {
		return fmt.Errorf("play room %s: %w", first.RoomID(), err)
	}
	return nil
}

// unlessClosed ignores the error of a player whose room closed first: it stood empty for too
// long, or was matched by another worker too. Only those who played are counted.
func unlessClosed(err error) error {
	if errors.Is(err, client.ErrRoomClosed) || errors.Is(err, client.ErrNotFound) || apierr.Is(err, apierr.RoomClosed) || apierr.Is(err, apierr.NotFound) {
		return nil
	}
	return err
}

func (r *rig) dial() (*client.Client, error) {
	token, err := r.PlayerToken(rand.Text())
	if err != nil {
		return nil, err
	}
	return client.Dial(client.Options{Addrs: r.routers, Token: token})
}

func (r *rig) open(ctx context.Context, c *client.Client, declared string) (*client.Session, error) {
	if declared == "matched" {
		return c.JoinOrCreate(ctx, client.RoomFilter{Type: declared}, client.JoinOptions{})
	}
	room, err := c.Create(ctx, declared, client.CreateOptions{Key: rand.Text(), Params: probe.Params{PadBytes: 4 << 10}})
	if err != nil {
		return nil, err
	}
	return c.JoinKey(ctx, room.Key, client.JoinOptions{})
}

// playSession plays over gRPC, and then leaves or just goes.
func (r *rig) playSession(ctx context.Context, session *client.Session, leave bool) error {
	defer session.Close()
	const steps = 4
	for step := range steps {
		_, err := session.Input(probe.InputName, step)
		if err == nil {
			_, err = session.Command(probe.NameOf(probe.Pay{}), probe.Pay{})
		}
		if err != nil {
			return unlessExpired(cmp.Or(session.Err(), err))
		}
		task.Sleep(ctx, stay/steps)
	}
	r.counts.add(grpcPlayers)
	if leave {
		if err := session.Leave(ctx); err != nil {
			return unlessExpired(cmp.Or(session.Err(), err))
		}
	}
	return nil
}

// unlessExpired ignores the error of a player who missed the short grace window after a fault.
func unlessExpired(err error) error {
	if errors.Is(err, client.ErrExpired) {
		return nil
	}
	return err
}

// playSocket watches a room over WebSocket, in JSON or protobuf, and then hangs up.
func (r *rig) playSocket(ctx context.Context, room string, n int) error {
	token, err := r.PlayerToken(rand.Text())
	if err != nil {
		return err
	}
	protocol, kind, marshal, unmarshal := "roomd.v1.json", websocket.MessageText, plainjson.Marshal, plainjson.Unmarshal
	if n/2%2 == 0 {
		protocol, kind, marshal, unmarshal = "roomd.v1.proto", websocket.MessageBinary, proto.Marshal, proto.Unmarshal
	}
	//nolint:bodyclose // the library closes it
	conn, _, err := websocket.Dial(ctx, "ws://"+r.Routers[n%2].HTTP+"/v1/play", &websocket.DialOptions{Subprotocols: []string{protocol}})
	if err != nil {
		return err
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(limits.Response)
	hello, err := marshal(&roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Hello{Hello: &roomdv1.Hello{
		ProtocolVersion: limits.ProtocolVersion, Target: &roomdv1.Hello_RoomId{RoomId: room}, Session: rand.Text(), Token: token,
	}}})
	if err == nil {
		err = conn.Write(ctx, kind, hello)
	}
	for until := time.Now().Add(stay); err == nil; {
		var data []byte
		resp := new(roomdv1.PlayResponse)
		if _, data, err = conn.Read(ctx); err == nil {
			err = unmarshal(data, resp)
		}
		switch {
		case resp.GetError() != nil:
			return &apierr.Error{Detail: resp.GetError()}
		case resp.GetEnded() != nil:
			return nil
		case resp.GetUpdate() != nil && time.Now().After(until):
			r.counts.add(socketPlayers)
			return nil
		}
	}
	return fmt.Errorf("play over %s: %w", protocol, err)
}
