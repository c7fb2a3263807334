package conformance

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
)

func TestGo(t *testing.T) { conform(t, goDriver{}) }

type goDriver struct{}

func (goDriver) addr(router *cluster.Process) string { return router.GRPC }

func (goDriver) device(report func(event)) device {
	d := &goDevice{report: report, commands: map[uint64]*client.Command{}}
	return func(ctx context.Context, req request) (json.RawMessage, error) {
		value, err := d.do(ctx, req)
		if err != nil {
			return nil, err
		}
		return json.Marshal(value)
	}
}

type goDevice struct {
	report      func(event)
	reporter    sync.WaitGroup
	client      *client.Client
	commands    map[uint64]*client.Command
	tokensAsked atomic.Int64

	mu       sync.Mutex
	progress []float64
	sessions []*client.Session
	ticket   *client.QueueTicket
	party    *client.Party
}

func (d *goDevice) do(ctx context.Context, req request) (any, error) {
	o := req.Options
	switch req.Op {
	case "dial":
		return nil, d.dial(req)
	case "create":
		return d.client.Create(ctx, req.Name, o.create())
	case "get_or_create":
		room, existed, err := d.client.GetOrCreateRoom(ctx, req.Name, o.create())
		return struct {
			client.Room
			Existed bool
		}{room, existed}, err
	case "watch_rooms":
		d.watchRooms(client.WatchRoomsOptions{Type: o.Type, Properties: o.Properties, Limit: o.Limit})
		return nil, nil
	case "queue", "ticket", "match", "cancel":
		return d.wait(ctx, req)
	case "get":
		return d.client.Get(ctx, req.Name)
	case "list":
		return d.list(ctx, client.ListOptions{Type: o.Type, Properties: o.Properties, PageSize: o.PageSize})
	case "actor_rooms":
		return d.client.ActorRooms(ctx, "")
	case "join":
		return nil, d.join(ctx, req)
	case "progress":
		d.mu.Lock()
		defer d.mu.Unlock()
		return slices.Clone(d.progress), nil
	case "close":
		d.client.Close()
		d.reporter.Wait()
		return nil, nil
	}
	if op, ok := strings.CutPrefix(req.Op, "party_"); ok {
		return d.gather(ctx, op, req)
	}
	return d.play(ctx, req)
}

func (o options) create() client.CreateOptions {
	return client.CreateOptions{
		RequestID: o.RequestID, Params: o.Params, Properties: o.Properties, Key: o.Key, Code: o.Code, Listed: o.Listed, Unlisted: o.Unlisted,
		Reserved: o.Reserved, ReservedFor: time.Duration(o.ReservedForMs) * time.Millisecond, ReservedOnly: o.ReservedOnly,
	}
}

func (d *goDevice) play(ctx context.Context, req request) (any, error) {
	d.mu.Lock()
	s := d.sessions[cmp.Or(req.Session, len(d.sessions))-1]
	d.mu.Unlock()
	switch req.Op {
	case "follow":
		return d.adopt(s.Follow(ctx, client.JoinOptions{Payload: req.Options.Payload}))
	case "input":
		return s.Input(req.Name, req.Body)
	case "command":
		command, err := s.Command(req.Name, req.Body)
		if err != nil {
			return nil, err
		}
		d.commands[command.Seq] = command
		return command.Seq, nil
	case "answer":
		answer := new(json.RawMessage)
		return answer, d.commands[req.Seq].Answer(ctx, answer)
	case "durable":
		return nil, d.commands[req.Seq].Durable(ctx)
	case "state":
		return map[string]any{
			"roomId": s.RoomID(), "actor": s.Actor(), "code": s.Code(), "seats": s.Seats(), "properties": s.Properties(),
			"protection": s.Protection(), "error": s.Err(), "tokensAsked": d.tokensAsked.Load(),
		}, nil
	case "leave":
		return nil, s.Leave(ctx)
	}
	return nil, fmt.Errorf("unknown operation %q", req.Op)
}

func (d *goDevice) dial(req request) (err error) {
	opts := client.Options{Addrs: req.Addrs, Token: req.Token}
	if req.Tokens != nil {
		opts.TokenSource = func(context.Context) (string, error) {
			return req.Tokens[min(int(d.tokensAsked.Add(1)), len(req.Tokens))-1], nil
		}
	}
	d.client, err = client.Dial(opts)
	return err
}

func (d *goDevice) list(ctx context.Context, opts client.ListOptions) (rooms []client.Room, _ error) {
	for room, err := range d.client.List(ctx, opts) {
		if err != nil {
			return nil, err
		}
		rooms = append(rooms, room)
	}
	return rooms, nil
}

func (d *goDevice) enter(ctx context.Context, req request) (*client.Session, error) {
	opts := client.JoinOptions{Spectator: req.Options.Spectator, Payload: req.Options.Payload, Progress: func(done float64) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.progress = append(d.progress, done)
	}}
	switch {
	case req.Code != "":
		return d.client.JoinCode(ctx, req.Code, opts)
	case req.Options.Code:
		return d.client.CreateWithCode(ctx, client.RoomFilter(*req.Filter), opts)
	case req.Filter != nil:
		return d.client.JoinOrCreate(ctx, client.RoomFilter(*req.Filter), opts)
	case req.Key != "":
		return d.client.JoinKey(ctx, req.Key, opts)
	}
	return d.client.Join(ctx, req.Name, opts)
}

// watched is a context that signals when a call has begun to wait.
type watched struct {
	context.Context
	waits func()
}

func (c watched) Done() <-chan struct{} {
	c.waits()
	return c.Context.Done()
}

// enterTwice holds the earlier call at its first wait until the later one waits too, so that they surely overlap.
func (d *goDevice) enterTwice(ctx context.Context, earlier, later request) (*client.Session, error) {
	first, second, left := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	firstWaits, secondWaits := sync.OnceFunc(func() { close(first) }), sync.OnceFunc(func() { close(second) })
	go func() {
		s, err := d.enter(watched{ctx, func() { firstWaits(); <-second }}, earlier)
		if firstWaits(); err == nil {
			err = s.Leave(ctx)
		}
		left <- err
	}()
	<-first
	s, err := d.enter(watched{ctx, secondWaits}, later)
	secondWaits()
	if failure := <-left; err == nil && !errors.Is(failure, client.ErrReplaced) {
		err = failure
	}
	return s, err
}

func (d *goDevice) join(ctx context.Context, req request) (err error) {
	if req.Earlier != nil {
		_, err = d.adopt(d.enterTwice(ctx, *req.Earlier, req))
	} else {
		_, err = d.adopt(d.enter(ctx, req))
	}
	return err
}

// adopt reports a session's events from now on, and returns its number.
func (d *goDevice) adopt(s *client.Session, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.Contains(d.sessions, s) {
		d.sessions = append(d.sessions, s)
		d.reporter.Go(func() {
			for e := range s.Events(context.Background()) {
				d.report(eventOf(e))
			}
		})
	}
	return slices.Index(d.sessions, s) + 1, nil
}

var wordStart = regexp.MustCompile(`\B[A-Z]`)

func eventOf(from client.Event) (e event) {
	switch from := from.(type) {
	case client.Updated:
		v := from.View
		e.View = view{Epoch: uint64(v.Epoch), Tick: v.Tick, TimeMs: uint64(v.Time.Milliseconds()), LastInput: uint64(v.LastInput)}
		for seen := range v.All() {
			e.View.Entities = append(e.View.Entities, entityOf(seen))
		}
		for _, c := range from.Changes {
			e.Changes = append(e.Changes, change{Op: string(c.Op), Entity: entityOf(c.Entity)})
		}
	case client.GraceStarted:
		e = event{Actor: from.Actor, Deadline: from.Deadline.UnixMilli()}
	case client.Notice:
		e = event{Action: string(from.Action), Reason: from.Reason, Deadline: from.Deadline.UnixMilli()}
	case client.Ended:
		e = convert[event](from)
		e.Error, _ = errors.AsType[*client.Error](from.Err)
	default:
		e = convert[event](from)
	}
	e.Type = strings.ToLower(wordStart.ReplaceAllString(reflect.TypeOf(from).Name(), "_$0"))
	return e
}

func entityOf(from client.Entity) entity {
	e := convert[entity](from)
	e.ID = from.ID
	return e
}

// convert copies a value into another type by way of JSON.
func convert[T any](from any) (to T) {
	text, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(text, &to)
	}
	if err != nil {
		panic(err)
	}
	return to
}
