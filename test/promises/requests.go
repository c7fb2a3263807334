package promises

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/request"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/test/probe"
)

// moment orders the writes of all rooms, and the calls that the backend gets.
type moment int

// dealings is what a room's log has shown of requests, its own and others'.
type dealings struct {
	spec    *clusterpb.Spec // set once it has had an owner
	claimed moment
	blob    []byte
	notes   []note
	// waiting is its own requests as last stored, and got is others' as first stored.
	waiting map[string]*clusterpb.SentRequest
	got     map[string]receipt
	// ran is how many of the commands among those its game has had.
	ran uint64
	// unseated is when a player was first stored with no seat, during a move that must keep it one.
	unseated map[string]moment
}

type note struct {
	probe.Note
	in    *room
	when  moment
	epoch uint32
}

type receipt struct {
	when    moment
	epoch   uint32
	refused bool
	seq     uint64 // of a command
}

// call is one that the backend got.
type call struct {
	when    moment
	id      string
	message []byte
	cargo   probe.Cargo
}

// Called notes a call that has reached the backend under an id, and returns the answer, which need not get back.
func (h *History) Called(id string, message []byte) (status int, answer []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var sent struct {
		ID   string
		Body probe.Cargo
	}
	if err := json.Unmarshal(message, &sent); err != nil || sent.ID != id {
		h.broken = append(h.broken, fmt.Errorf("asked once: the backend got %q under the id %s", message, id))
	}
	h.now++
	if h.calls = append(h.calls, call{h.now, id, message, sent.Body}); sent.Body.Refuse {
		return http.StatusConflict, []byte(`{"error": "it was told to refuse"}`)
	}
	return http.StatusOK, fmt.Appendf(nil, "%q", sent.Body.Mark)
}

// Made lists the rooms that rooms have created, and that no source has reported as closed.
func (h *History) Made() (ids []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range h.rooms {
		if r.creator() != "" && !slices.ContainsFunc(r.reports, func(t report) bool { return t.ending != nil }) {
			ids = append(ids, r.id)
		}
	}
	return ids
}

// creator is the id of the room that created this one, if any did.
func (d *dealings) creator() string {
	if id, byRoom := strings.CutPrefix(d.spec.GetCreator(), rooms.RoomCreator("")); byRoom {
		return id
	}
	return ""
}

// isPlatforms reports whether the room is a queue or a party. Those keep no notes, so their requests cannot be traced.
func (r *room) isPlatforms() bool { return r != nil && roomtype.Platform(r.spec.GetType().GetName()) }

// Notes gives what the game of each room has stored, by the room's id.
func (h *History) Notes() map[string][]probe.Note {
	h.mu.Lock()
	defer h.mu.Unlock()
	notes := map[string][]probe.Note{}
	for _, r := range h.rooms {
		for _, n := range r.notes {
			notes[r.id] = append(notes[r.id], n.Note)
		}
	}
	return notes
}

// noteDealings takes a write, with its spec or its delta.
func (r *room) noteDealings(w write, spec *clusterpb.Spec, delta *clusterpb.Delta) error {
	if w.kind == clusterpb.EntryKind_ENTRY_KIND_CREATED {
		return nil // a log may be begun for a room that never comes to be
	}
	if r.got == nil {
		r.claimed, r.waiting, r.got, r.unseated = w.when, map[string]*clusterpb.SentRequest{}, map[string]receipt{}, map[string]moment{}
	}
	if delta == nil {
		r.spec = spec
		clear(r.waiting)
	}
	if r.isPlatforms() {
		return nil
	}
	if r.creator() != "" {
		r.declared = r.spec.GetType()
	}
	r.ran = max(r.ran, w.frame.GetRooms().GetApplied())
	for _, got := range w.frame.GetReceived() {
		if _, known := r.got[got.GetId()]; !known {
			r.got[got.GetId()] = receipt{w.when, w.epoch, got.GetError() != nil, got.GetSeq()}
		}
	}
	for _, sent := range w.frame.GetSent() {
		r.waiting[sent.GetId()] = sent
	}
	for _, id := range delta.GetSettled() {
		delete(r.waiting, id)
	}
	for _, sent := range r.waiting {
		for _, actor := range movers(sent) {
			if !sent.GetRequest().GetKeepSeats() && w.seat(actor) == nil && r.unseated[actor] == 0 {
				r.unseated[actor] = w.when
			}
		}
	}
	blob := delta.GetBlob()
	if state := w.frame.GetState(); delta == nil && state != nil {
		blob, state.Blob = state.GetBlob(), nil // a long run has no space for them all
	} else if blob == nil {
		return nil
	}
	return r.readNotes(w, blob)
}

// movers lists the players of a move, but for those whom it has given up.
func movers(sent *clusterpb.SentRequest) []string {
	if sent.GetRequest().GetKind() != request.Move || sent.GetRefusal() != nil {
		return nil
	}
	return slices.DeleteFunc(request.Actors(sent.GetRequest().GetPlaces()), func(actor string) bool { return slices.Contains(sent.GetMissing(), actor) })
}

func (r *room) readNotes(w write, blob []byte) error {
	added, kept := bytes.CutPrefix(blob, r.blob)
	if !kept {
		return fmt.Errorf("it lost or changed notes that it had stored, in epoch %d", w.epoch)
	}
	r.blob = blob
	for line := range bytes.Lines(added) {
		n := note{in: r, when: w.when, epoch: w.epoch}
		if err := json.Unmarshal(line, &n.Note); err != nil {
			return fmt.Errorf("it has the note %.80q: %w", line, err)
		}
		r.notes = append(r.notes, n)
	}
	return nil
}
