package rollback

import (
	"errors"
	"fmt"
	"slices"

	"github.com/roomd-dev/roomd/internal/lockstep"
)

// The limits of a session.
const (
	// MaxPlayers is the most slots in a match.
	MaxPlayers = 8
	// Spectator is the lowest peer number of a spectator.
	Spectator = MaxPlayers
	// MaxPeers is one more than the highest peer number.
	MaxPeers = 32
	// MaxDelay is the longest input delay, in frames.
	MaxDelay = 60
	// MaxWindow is the widest prediction window, in frames.
	MaxWindow = 255
	// History is how many frames of inputs and hashes are kept behind the
	// confirmed frame, and how many frames of inputs are taken ahead of it: 1,023.
	History = lockstep.History
	// MaxFrame is the last frame of a match: 1,000,000,000.
	MaxFrame = lockstep.MaxFrame
	// MaxStateBytes is the largest state that can be sent to a peer or recorded: 1 MiB.
	MaxStateBytes = lockstep.MaxStateBytes
	// MaxPacketBytes is the longest packet: 1,200.
	MaxPacketBytes = lockstep.MaxPacketBytes

	maxChecksumEvery     = 255
	defaultChecksumEvery = 8
	defaultTimeout       = 300
)

// Config describes one peer's part in a match. All peers must have the same
// Players, Match, ChecksumEvery, Absent, Vacant and PlayOnWithoutMajority.
type Config struct {
	// Players is the number of slots, from 1 to MaxPlayers.
	Players int
	// Local is this peer's number: its slot, or from Spectator up for a spectator.
	Local int
	// Delay is the number of frames between offering an input and its effect.
	Delay int
	// Window is how many frames the game may run on guesses. Zero is pure lockstep.
	Window int
	// KeepStates is how many more confirmed states State can return, up to History.
	KeepStates int
	// Hosted takes confirmed frames from a relay, through Confirm. There are
	// no packets then, and the fields below are unused.
	Hosted bool

	// Match tells this match's packets from any other's.
	Match uint64
	// ChecksumEvery is the number of frames between checksums, up to 255. Zero
	// means 8, and a negative number turns desync detection off.
	ChecksumEvery int
	// TimeSync lets Advance skip a tick now and then while this peer is ahead.
	TimeSync bool
	// Timeout is the number of silent ticks after which a peer is dropped. Zero
	// means 300, and a negative number never.
	Timeout int
	// PlayOnWithoutMajority lets any players go on after losing the others, where
	// they would get ErrNoMajority. When the network splits, each side then plays
	// to an ending of its own.
	PlayOnWithoutMajority bool
	// Absent is the input of a slot that has no player. A game that must know
	// of a drop-out picks a value that no player sends.
	Absent Input
	// Vacant lists the slots that have no player at frame 0.
	Vacant []int
	// Incarnation is 0 for a player who is there at frame 0. Any other value joins
	// a running match, and must be above the slot's earlier ones: the Unix time will do.
	Incarnation uint32
	// Watch is the slot of the player that a spectator gets its frames from.
	Watch int
}

func (c *Config) spectating() bool { return c.Local >= Spectator }

func (c *Config) validate() error {
	err := errors.Join(
		within("Players", c.Players, 1, MaxPlayers),
		within("Delay", c.Delay, 0, MaxDelay),
		within("Window", c.Window, 0, MaxWindow),
		within("KeepStates", c.KeepStates, 0, History),
		within("ChecksumEvery", max(c.ChecksumEvery, 0), 0, maxChecksumEvery),
	)
	if err != nil {
		return err
	}
	if c.Local < 0 || c.Local >= MaxPeers || c.Local >= c.Players && !c.spectating() {
		return fmt.Errorf("field Local is %d: choose a slot from 0 to %d, or a spectator from %d to %d",
			c.Local, c.Players-1, Spectator, MaxPeers-1)
	}
	for _, slot := range c.Vacant {
		if err := within("Vacant", slot, 0, c.Players-1); err != nil {
			return err
		}
	}
	if c.Incarnation == 0 && slices.Contains(c.Vacant, c.Local) {
		return fmt.Errorf("slot %d is vacant at frame 0: set Incarnation to join it", c.Local)
	}
	if c.Incarnation != 0 && c.spectating() {
		return errors.New("a spectator needs no Incarnation")
	}
	return within("Watch", c.Watch, 0, c.Players-1)
}

func within(name string, value, low, high int) error {
	if value < low || value > high {
		return fmt.Errorf("%s is %d: choose from %d to %d", name, value, low, high)
	}
	return nil
}
