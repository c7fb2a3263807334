// Package match is what the room game "lockstep" and its clients send
// each other: its entities, its input, its commands and their limits.
//
// Frames count from 0. The state "at" frame n is the one before frame n runs,
// which is the result of n frames.
//
// The entities are "match" (Head), "slot/I" (Slot), "frames/N" (the Block of frames
// 16N to 16N+15) and "state/F/I" (Chunk I of the state at frame F).
package match

import "strconv"

// Limits of a match.
const (
	MaxPlayers = 8
	MaxSpan    = 64        // inputs in one Span
	MaxAhead   = 256       // frames past the confirmed ones for which the relay takes inputs
	MaxHistory = 16_384    // the most that Head.History may be
	MaxState   = 512 << 10 // bytes of a checkpoint
	ChunkSize  = 32 << 10  // bytes of each of its chunks but the last
	MaxOutcome = 1 << 10   // bytes of an outcome
	Ballots    = 8         // checkpoint frames that are open to reports at once
)

// The names of the input and the commands, with their bodies.
const (
	InputSpan     = "inputs" // Span
	CommandReady  = "ready"  // none
	CommandReport = "report" // Report
	CommandUpload = "upload" // Upload
	CommandFetch  = "fetch"  // none
	CommandFinish = "finish" // Finish
)

// The choices for Params.OnDrop.
const (
	Pause   = "pause"
	Neutral = "neutral"
)

// Params are a room's parameters.
type Params struct {
	Players         int    `json:"players"`
	OnDrop          string `json:"on_drop"`
	LateMS          int64  `json:"late_ms"`
	CheckpointEvery int64  `json:"checkpoint_every"`
	MaxHistory      int64  `json:"max_history"`
}

// Phase is where a match is in its life.
type Phase string

// The phases.
const (
	Lobby   Phase = "lobby"
	Running Phase = "running"
	Paused  Phase = "paused"
)

// HeadID is the id of the Head.
const HeadID = "match"

// Head describes the match.
type Head struct {
	Players int    `json:"players"`
	OnDrop  string `json:"on_drop"`
	StepNS  int64  `json:"step_ns"`          // the time of one frame
	Wait    uint64 `json:"wait"`             // ticks for which a due frame waits for an input
	Every   uint64 `json:"checkpoint_every"` // frames
	History uint64 `json:"max_history"`      // frames past the checkpoint, at which the match ends

	Phase     Phase  `json:"phase"`
	Seed      uint64 `json:"seed"`      // drawn on leaving the lobby
	Oldest    uint64 `json:"oldest"`    // the first frame still kept
	Confirmed uint64 `json:"confirmed"` // all frames below it are final

	Checkpoint Claim `json:"checkpoint"` // its frame is 0 until there is one
	Wanted     Claim `json:"wanted"`     // agreed, and yet to be uploaded; its frame is 0 if none is
	Uploader   int   `json:"uploader"`   // the slot that is to upload it
}

// Claim describes the state at a frame.
type Claim struct {
	Frame  uint64 `json:"frame"`
	Hash   uint64 `json:"hash"`   // the game's own
	Size   int    `json:"size"`   // of the saved state
	Digest []byte `json:"digest"` // its SHA-256, since the relay cannot compute the game's hash
}

// Chunks is how many chunks the state takes. An empty state takes one.
func (c Claim) Chunks() int { return max(1, (c.Size+ChunkSize-1)/ChunkSize) }

// Status is how the relay treats a slot.
type Status string

// The statuses. All but Playing give neutral input.
const (
	Vacant  Status = "vacant"  // nobody has it
	Playing Status = "playing" // frames wait for its input
	Away    Status = "away"    // connected, but too far behind to wait for
	Dropped Status = "dropped" // its seat is in grace
)

// SlotID is the id of a Slot.
func SlotID(slot int) string { return "slot/" + strconv.Itoa(slot) }

// Slot is a player's place in each frame.
type Slot struct {
	Actor    string `json:"actor"` // who has it, or had it last
	Status   Status `json:"status"`
	Ready    bool   `json:"ready"`
	Lead     int    `json:"lead"`     // how many frames early its inputs come; negative if late
	Late     uint64 `json:"late"`     // frames that were confirmed without its input while it was Playing
	Diverged uint64 `json:"diverged"` // the last frame at which its hash was not the majority's, or 0
}

// ChunkID is the id of a Chunk of the state at a frame.
func ChunkID(frame uint64, index int) string {
	return "state/" + strconv.FormatUint(frame, 10) + "/" + strconv.Itoa(index)
}

// Chunk is part of a checkpoint. Spectators see it, and players who sent CommandFetch.
type Chunk struct {
	Data []byte `json:"data"`
}

// Span is a player's inputs for consecutive frames.
type Span struct {
	First  uint64   `json:"first"`
	Inputs []uint64 `json:"inputs"`
}

// Report is a player's claim about a confirmed frame that is a multiple of Head.Every.
type Report = Claim

// Upload carries one chunk of the wanted state. Chunks go in order.
type Upload struct {
	Frame uint64 `json:"frame"`
	Index int    `json:"index"`
	Data  []byte `json:"data"`
}

// Finish is a player's report of how the match came out.
type Finish struct {
	Outcome string `json:"outcome"`
}

// Divergence is the first time that a player's hash was not the majority's. It
// is the body of the event "diverged".
type Divergence struct {
	Slot  int    `json:"slot"`
	Actor string `json:"actor"`
	Frame uint64 `json:"frame"`
}

// Result is the room's result.
type Result struct {
	How      string       `json:"how"` // "finished", "disputed", "abandoned", "no_checkpoint", or why the platform closed the room
	Outcome  string       `json:"outcome"`
	Frames   uint64       `json:"frames"`
	Actors   []string     `json:"actors"` // by slot
	Diverged []Divergence `json:"diverged"`
}
