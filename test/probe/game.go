// Package probe is a game that tests steer, and a player that records all it sees.
//
// The game's state shows what the platform did to it: which commands were
// applied, which hooks ran, and what survived a move. Its commands do what a
// real game might, including fail. The program in ./host carries it.
package probe

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

// Name is the game's name.
const Name = "probe"

// The ids of the entities that every room has.
const (
	ClockID  = "clock"  // a Clock
	HooksID  = "hooks"  // a HookLog
	VaultID  = "vault"  // an Item that nobody sees, whose text is VaultText
	faultsID = "faults" // the room's Params, which nobody sees
)

// VaultText is in every room's state, and must reach no client.
const VaultText = "private-to-nobody"

// LedgerID is the id of an actor's Ledger, which everyone sees and which outlives the seat.
func LedgerID(actor string) string { return "ledger/" + actor }

// SecretID is the id of an Item that only the actor sees, for as long as it has a seat.
func SecretID(actor string) string { return "secret/" + actor }

// SecretText is what an actor's secret holds at first.
func SecretText(actor string) string { return "private-to-" + actor + "." }

// Clock counts the ticks of the history that survived.
type Clock struct {
	Ticks uint64
	// ResumedAt is what Ticks was when the room last resumed.
	ResumedAt uint64
}

// Ledger is what an actor's commands and inputs have come to.
type Ledger struct {
	// Applied counts Count commands, and Last is the number of the latest.
	Applied, Last uint64
	// Faults counts those whose number was not the one after Last.
	Faults uint64
	// Inputs counts inputs named InputName.
	Inputs uint64
}

// InputName names the input that a Ledger counts. Its body is an integer.
const InputName = "poke"

// TripName names an input whose body is a Failure. Its tick fails in that way, but
// after the loop over inputs, so that the room goes back to its last snapshot.
const TripName = "trip"

// Item is an entity that holds any text.
type Item struct{ Text string }

// HookLog holds the newest maxHooks runs of every hook but Admit, Command and Tick.
// A line is the hook and its arguments: "created", "resumed", "joined ann",
// "left ann kicked", "grace_started ann", "grace_ended ann returned" (or "expired"),
// "timer bell", "notice transfer drain", "closing requested".
type HookLog struct{ Lines []string }

const maxHooks = 256

// Params are a room's parameters. All are optional.
type Params struct {
	// Refuse, if set, is the reason with which the room's creation is refused.
	Refuse string
	// SlowLeft and SlowClosing are how long those hooks take.
	SlowLeft, SlowClosing time.Duration
	// PadBytes is as for the command Pad.
	PadBytes int
	// EveryTick makes every tick fail, from the first.
	EveryTick Failure
}

// Payload is a join's payload.
type Payload struct {
	// ShowClaims has the join refused, with the token's claims as the reason.
	ShowClaims bool `json:",omitempty"`
	// Refuse, if set, is the reason with which the join is refused.
	Refuse string
	// Spoil, if set, runs in Admit.
	Spoil *Spoil
	// Profile, if set, is a call for which the join waits. The HookLog gets "profile ACTOR ANSWER".
	Profile *Call `json:",omitempty"`
}

// Outcome is the result of a room that the platform closes.
type Outcome struct {
	Why   string
	Ticks uint64
}

// Failure is a way for the game to fail. A fixed build does not.
type Failure string

// The failures.
const (
	Panic Failure = "panic" // with PanicText
	Hang  Failure = "hang"  // for good
	// Only a Spoil has these two.
	Refuse   Failure = "refuse"   // it returns an error
	Overflow Failure = "overflow" // it passes the limit on declared state
)

// PanicText is the value of the game's panics.
const PanicText = "the probe was told to panic"

var (
	clocks   = room.NewKind[Clock]("clock")
	ledgers  = room.NewKind[Ledger]("ledger")
	items    = room.NewKind[Item]("item")
	hookLogs = room.NewKind[HookLog]("hooks")
	faults   = room.NewKind[Params]("faults")
)

// Game returns the game. It declares no room type: see Type.
func Game(fixed bool) room.Game {
	return room.Game{
		Name:    Name,
		Version: 1,
		Kinds:   []room.AnyKind{clocks, ledgers, items, hookLogs, faults},
		New:     func() room.Hooks { return (&game{fixed: fixed}).hooks() },
	}
}

// game is one room's undeclared state.
type game struct {
	fixed   bool
	scratch uint64
	spared  bool // ticks do not fail before the next resume
}

func (g *game) hooks() room.Hooks {
	return room.Hooks{
		Created: g.created,
		Resumed: resumed,
		Profile: profile,
		Replied: called,
		Admit:   admit,
		Joined:  joined,
		Left:    left,
		GraceStarted: func(r *room.Room, who room.Actor, _ time.Duration) {
			note(r, "grace_started", who)
		},
		GraceEnded: func(r *room.Room, who room.Actor, returned bool) {
			note(r, "grace_ended", who, map[bool]string{true: "returned", false: "expired"}[returned])
		},
		Command:        g.command,
		BackendCommand: g.command,
		Timer:          func(r *room.Room, name string) { note(r, "timer", name) },
		Notice:         func(r *room.Room, n room.Notice) { note(r, "notice", n.Action, n.Reason) },
		Tick:           g.tick,
		Closing:        closing,
	}
}

func (g *game) created(r *room.Room, body room.Body) error {
	var params struct {
		Params
		AtCreation Failure // makes this hook fail, and is not stored
	}
	if err := body.Decode(&params); err != nil {
		return err
	}
	if params.Refuse != "" {
		return errors.New(params.Refuse)
	}
	g.fail(params.AtCreation)
	clocks.Spawn(r, ClockID, Clock{})
	hookLogs.Spawn(r, HooksID, HookLog{})
	items.SpawnFor(r, VaultID, Item{Text: VaultText}, room.Nobody())
	faults.SpawnFor(r, faultsID, params.Params, room.Nobody())
	pad(r, params.PadBytes)
	note(r, "created")
	return nil
}

func resumed(r *room.Room) {
	clock, _ := clocks.Get(r, ClockID)
	clock.ResumedAt = clock.Ticks
	if note(r, "resumed"); r.LostWrites() {
		note(r, "lost writes")
	}
}

func admit(r *room.Room, j room.Join) error {
	var payload Payload
	if err := j.Payload.Decode(&payload); err != nil {
		return err
	}
	if payload.Refuse != "" {
		return errors.New(payload.Refuse)
	}
	if payload.ShowClaims {
		return fmt.Errorf("%v", j.Claims)
	}
	if payload.Spoil != nil {
		_, err := payload.Spoil.apply(nil, r, j.Actor)
		return err
	}
	return nil
}

func joined(r *room.Room, j room.Join) {
	actor := string(j.Actor)
	if _, ok := ledgers.Get(r, LedgerID(actor)); !ok {
		ledgers.Spawn(r, LedgerID(actor), Ledger{})
	}
	items.SpawnFor(r, SecretID(actor), Item{Text: SecretText(actor)}, room.Only(j.Actor))
	if len(j.Profile) > 0 {
		note(r, "profile", actor, asJSON(j.Profile))
	}
	note(r, "joined", actor)
}

func left(r *room.Room, seat room.Seat, why room.LeaveReason) {
	time.Sleep(paramsOf(r).SlowLeft)
	items.Remove(r, SecretID(string(seat.Actor)))
	note(r, "left", seat.Actor, why)
}

func closing(r *room.Room, why room.CloseReason) any {
	time.Sleep(paramsOf(r).SlowClosing)
	note(r, "closing", why)
	clock, _ := clocks.Get(r, ClockID)
	return Outcome{Why: string(why), Ticks: clock.Ticks}
}

func (g *game) tick(r *room.Room) {
	if !g.spared {
		g.fail(paramsOf(r).EveryTick)
	}
	clock, _ := clocks.Get(r, ClockID)
	clock.Ticks++
	for who := range room.Inputs[int64](r, InputName) {
		if ledger, ok := ledgers.Get(r, LedgerID(string(who))); ok {
			ledger.Inputs++
		}
	}
	for who := range room.Inputs[Spoil](r, SpoilName) {
		_, _ = Spoil{How: Panic}.apply(g, r, who)
	}
	var trip Failure
	for _, how := range room.Inputs[Failure](r, TripName) {
		trip = how
	}
	g.fail(trip)
}

func (g *game) fail(how Failure) {
	switch {
	case g.fixed:
	case how == Panic:
		panic(PanicText)
	case how == Hang:
		select {}
	}
}

func paramsOf(r *room.Room) *Params {
	params, _ := faults.Get(r, faultsID)
	return params
}

func note(r *room.Room, words ...any) {
	log, _ := hookLogs.Get(r, HooksID)
	log.Lines = append(log.Lines, strings.TrimSuffix(fmt.Sprintln(words...), "\n"))
	log.Lines = log.Lines[max(0, len(log.Lines)-maxHooks):]
}
