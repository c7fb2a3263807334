package roomtest_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

// diary is what a courier's hooks have been told, in the history that survives.
type diary struct{ Lines []string }

var diaries = room.NewKind[diary]("diary")

func write(r *room.Room, format string, args ...any) {
	d, _ := diaries.Get(r, "diary")
	d.Lines = append(d.Lines, fmt.Sprintf(format, args...))
}

func text(body room.Body) (s string) {
	_ = body.Decode(&s)
	return s
}

// couriers is a cluster whose rooms run whatever a test hands them.
type couriers struct {
	*roomtest.Cluster
	t       *testing.T
	jobs    []func(*room.Room)
	profile *room.Lookup
}

func newCouriers(t *testing.T, change ...func(*room.Type)) *couriers {
	c := &couriers{t: t}
	declared := room.Type{
		Name: "courier", Capacity: 3, Spectators: 1, SnapshotInterval: time.Minute, Grace: 5 * time.Second, OnGraceEnd: room.GraceEndReleaseSeat,
		EmptyTimeout: 24 * time.Hour, OnDrain: room.DrainTransfer, OnLoss: room.LossReplace,
	}
	for _, change := range change {
		change(&declared)
	}
	other := declared
	other.Name = "other"
	c.Cluster = roomtest.NewCluster(t, room.Game{
		Name: "courier", Version: 1, Kinds: []room.AnyKind{diaries}, Types: []room.Type{declared, other}, New: c.hooks,
	})
	return c
}

func (c *couriers) hooks() room.Hooks {
	return room.Hooks{
		Created: func(r *room.Room, params room.Body) error {
			diaries.Spawn(r, "diary", diary{})
			if text(params) == "bad" {
				r.Call("born", "bank", nil, room.RequestOptions{})
				return errors.New("bad parameters")
			}
			return nil
		},
		Profile: func(*room.Room, room.Join) *room.Lookup { return c.profile },
		Admit: func(_ *room.Room, j room.Join) error {
			if j.Reservation != nil && text(j.Reservation.Payload) == "banned" {
				return errors.New("not welcome")
			}
			return nil
		},
		Joined: func(r *room.Room, j room.Join) {
			switch {
			case j.Reservation != nil:
				write(r, "%s came from %s with %q, invited %t", j.Actor, j.Reservation.From.Room, text(j.Reservation.Payload), j.Reserved)
			case j.Profile != nil:
				write(r, "%s is %s", j.Actor, text(j.Profile))
			}
		},
		Left:   func(r *room.Room, seat room.Seat, why room.LeaveReason) { write(r, "%s %s", seat.Actor, why) },
		NoShow: func(r *room.Room, held room.Reservation) { write(r, "%s never came", held.Actor) },
		BackendCommand: func(r *room.Room, command room.Command) (any, error) {
			var job int
			if err := command.Body.Decode(&job); err != nil {
				return nil, err
			}
			if c.jobs[job](r); command.Name == "undo" {
				return nil, errors.New("undone")
			}
			return nil, nil
		},
		RoomCommand: func(r *room.Room, command room.Command) (any, error) {
			write(r, "%s %s from %s", command.Name, text(command.Body), command.From.Room)
			switch command.Name {
			case "refuse":
				return nil, errors.New("no thanks")
			case "close":
				r.Close(nil)
			}
			return "thanks", nil
		},
		Replied: func(r *room.Room, reply room.Reply) {
			outcome := "done"
			if reply.Failure != nil {
				outcome = string(reply.Failure.Code)
			}
			line := fmt.Sprint(reply.Name, ": ", outcome)
			for _, part := range []string{reply.Room, text(reply.Answer), text(reply.Context)} {
				if part != "" {
					line += " " + part
				}
			}
			if len(reply.Arrived)+len(reply.Missing) > 0 {
				line += fmt.Sprint(" ", reply.Arrived, reply.Missing)
			}
			if write(r, "%s", line); text(reply.Context) == "panic" {
				panic("a bad answer")
			}
		},
	}
}

func (c *couriers) room() *roomtest.Room { return c.New(roomtest.Options{}) }

func (c *couriers) do(r *roomtest.Room, job func(*room.Room)) {
	c.t.Helper()
	c.jobs = append(c.jobs, job)
	if _, err := r.SendCommand("do", len(c.jobs)-1); err != nil {
		c.t.Fatal(err)
	}
	c.Advance(0)
}

func lines(r *roomtest.Room) []string {
	return roomtest.Get[diary](r.View(), "diary").Lines
}

func (c *couriers) want(r *roomtest.Room, want ...string) {
	c.t.Helper()
	if got := lines(r); !slices.Equal(got, want) {
		c.t.Fatalf("room %s was told\n%q, want\n%q", r.ID(), got, want)
	}
}

func (c *couriers) follow(p *roomtest.Player) *roomtest.Player {
	c.t.Helper()
	there, err := p.Follow()
	if err != nil {
		c.t.Fatal(err)
	}
	return there
}

var plain room.RequestOptions

func to(r *roomtest.Room) room.To { return room.To{Room: r.ID()} }
