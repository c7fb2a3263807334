// Package promises checks roomd's eleven promises against the history of a run:
// what clients saw, and what was stored.
//
// The simulation and the fault run both record a [History], of rooms that run
// the probe game. Each player's commands are probe.Count or probe.Request, numbered as they are sent.
//
// What each checker requires:
//   - One owner: epochs and counters only rise, in each log and for each client,
//     and nobody enters an epoch before its claim is stored.
//   - Bounded loss: each claim equals the write before it. The ticks that a player
//     loses in a room with a tick rate are within the bound, and are none with
//     durability seen.
//   - Lossless transfer: the claim equals the release, and no player's view goes
//     back.
//   - Exactly once: in every view and snapshot the count of commands is whole, and
//     lies between what is durable and what was sent.
//   - Seats hold: a seat ends only after its grace has run on the room's clock,
//     which a claim never moves, or once its player has arrived where it was sent.
//     A room closes only as its type allows.
//   - One ending: nothing follows a tombstone, and every ending that anyone gets
//     equals it.
//   - No node names: no host's name or incarnation is among the bytes that players
//     and backends get.
//   - Private stays private: each player's bytes hold its own secret, and nobody
//     else's, whether an audience, a group, a private field or distance keeps it.
//   - Self-healing: after the last fault every room is running or closed, and every
//     player gets a new command made durable.
//   - Contained: saboteurs send joins, commands and inputs that change all that a
//     hook can, and then fail. No write or frame holds any of it, or the panic's
//     text, and no room goes back.
//   - Asked once: every room, reservation, command and call comes from a request that
//     was stored first, and none comes twice, except a call with the same id and body.
//     Each request has one reply, which is true to what happened, or else its room has
//     closed and it still went out. A player who is being moved has a seat in one of
//     the two rooms, and its payload is given once.
//
// A run also fails if no fault fired, or if it had too little traffic.
package promises

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/replica"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/probe"
)

// History is a run's record. Any goroutine may add to it, and each addition is stamped with the time.
type History struct {
	// Complete means that Stored gets every write, before any client sees it. A
	// watcher of real JetStream is late, and misses what is rolled up meanwhile.
	Complete bool

	mu       sync.Mutex
	rooms    []*room
	byID     map[string]*room
	sessions []*Session
	nodes    []string
	replies  []byte
	faults   map[string]int
	spoiled  int
	calls    []call
	now      moment
	healed   time.Time
	broken   []error // what could not be recorded
}

type room struct {
	id       string
	declared *roomdv1.RoomType
	writes   []write
	reports  []report
	mayClose bool
	mayFail  bool
	dealings
}

// write is one message of a log.
type write struct {
	at      time.Time
	when    moment
	epoch   uint32
	counter uint64
	kind    clusterpb.EntryKind
	spoiled bool                    // it holds something that a probe.Spoil made
	ending  *roomdv1.Ending         // also of a room that stays only to see its moves through
	frame   *clusterpb.Snapshot     // with no entities, if the kind is CHANGES
	changes []*roomdv1.EntityChange // in their place
}

// report is a room's phase and ending according to one source.
type report struct {
	at     time.Time
	source string
	phase  roomdv1.Phase
	ending *roomdv1.Ending
}

func (h *History) room(id string) *room {
	if h.byID[id] == nil {
		if h.byID == nil {
			h.byID = map[string]*room{}
		}
		h.byID[id] = &room{id: id}
		h.rooms = append(h.rooms, h.byID[id])
	}
	return h.byID[id]
}

// Created notes a room whose creator was given its id. Only those must recover.
func (h *History) Created(id string, declared *roomdv1.RoomType) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.room(id).declared = declared
}

// MayClose notes that the run has asked a room to close.
func (h *History) MayClose(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.room(id).mayClose = true
}

// Stored notes a message of a room's log, in the log's order.
func (h *History) Stored(id string, message []byte) {
	entry, epoch, counter, err := snapshot.Decode(message)
	w := write{at: time.Now(), epoch: epoch, counter: counter, kind: entry.GetKind(), ending: entry.GetEnding()}
	w.spoiled = bytes.Contains(slices.Concat(entry.GetSnapshot(), entry.GetDelta(), w.ending.GetResult()), []byte(probe.SpoiledText))
	var delta *clusterpb.Delta
	if err == nil && w.kind == clusterpb.EntryKind_ENTRY_KIND_CHANGES {
		delta = new(clusterpb.Delta)
		err = proto.Unmarshal(entry.GetDelta(), delta)
		w.frame, w.changes = delta.GetFrame(), delta.GetEntities()
	} else if err == nil {
		w.frame, err = rooms.Decode(entry)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		h.broken = append(h.broken, fmt.Errorf("room %s stored a message that cannot be read: %w", id, err))
		return
	}
	if earlier := h.room(id).writes; delta.GetSeatChanges() != nil && len(earlier) > 0 {
		w.frame.Seats, w.frame.Reserved = rooms.ReplaySeats(earlier[len(earlier)-1].frame, delta)
	}
	h.now++
	r := h.room(id)
	w.when, w.ending = h.now, cmp.Or(w.ending, w.frame.GetEnding())
	r.writes = append(r.writes, w)
	if err := r.noteDealings(w, entry.GetSpec(), delta); err != nil {
		h.broken = append(h.broken, fmt.Errorf("asked once: room %s: %w", id, err))
	}
}

// read decodes an entity of a write, and reports whether the write has it.
func (w write) read(id string, v any) bool {
	for _, e := range w.frame.GetState().GetEntities() {
		if e.GetId() == id {
			return (&replica.Entity{ID: id, Fields: e.GetFields()}).Decode(v) == nil
		}
	}
	return false
}

func (w write) ledger(actor string) (ledger probe.Ledger, found bool) {
	found = w.read(probe.LedgerID(actor), &ledger)
	return ledger, found
}

// changedLedger has only those fields of an actor's ledger that a write of changes sets.
func (w write) changedLedger(actor string) (ledger probe.Ledger) {
	for _, e := range w.changes {
		if e.GetId() == probe.LedgerID(actor) {
			_ = (&replica.Entity{ID: e.GetId(), Fields: e.GetFields()}).Decode(&ledger) // it then counts too little, which is a breach
		}
	}
	return ledger
}

// Reported notes what a source, such as one run of a router, reported about a room. Each source is asked one question at a time.
func (h *History) Reported(source, id string, phase roomdv1.Phase, ending *roomdv1.Ending) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.room(id).reports = append(h.room(id).reports, report{time.Now(), source, phase, ending})
}

// Node notes names, addresses and incarnations of hosts.
func (h *History) Node(names ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.nodes = append(h.nodes, names...)
}

// Replied notes the bytes of a reply or an error that the room API gave a backend.
func (h *History) Replied(data []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.replies = append(h.replies, data...)
}

// Fault counts a fault that took effect.
func (h *History) Fault(kind string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.faults == nil {
		h.faults = map[string]int{}
	}
	h.faults[kind]++
}

// Healed notes that every fault has ended. The run then goes on until Settled, or until it times out.
func (h *History) Healed() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.healed = time.Now()
}
