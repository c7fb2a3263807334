// Package limits states the sizes that roomd accepts, so that the SDKs, the
// router and the room runtime refuse the same things in the same words.
package limits

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"
)

// ProtocolVersion is the version of the play and binding protocols.
const ProtocolVersion = 1

// PartsCapability is listed in Hello.capabilities by a client that takes large frames as Parts.
const PartsCapability = "parts"

// DeltasCapability is listed by a client that takes packed entities, and edits of fields.
const DeltasCapability = "deltas"

// How far back a game may look for what a player saw.
const (
	DefaultRewind = 500 * time.Millisecond
	MaxRewind     = time.Second
)

// Sizes in bytes.
const (
	Text             = 256       // an actor, key, request id, or the name of an input, command or message
	EntityID         = 1 << 10   // an entity id or a timer name, which a game may build from actors
	Reason           = 1 << 10   // a rejection, or the detail of a kick or an ending; longer ones are cut
	InputBody        = 1 << 10   // one input
	Body             = 64 << 10  // one command
	GameBody         = 128 << 10 // one answer, message, event or result, so that a game can wrap any command
	Params           = 16 << 10  // a room's parameters, or a join's payload
	Claims           = 4 << 10   // a token's custom claims
	PropertyBytes    = 4 << 10   // all of a room's properties
	State            = 4 << 20   // a room's declared state
	Entry            = 8 << 20   // all that a room stores at once, which is one message in NATS
	SeatNames        = 640 << 10 // the actors that have or ask for seats in one room
	LobbyRedeemID    = 40        // the request id that redeems a ticket, in a type of over Seats seats
	KeptResults      = 64 << 10  // results kept for one session beyond the newest
	StoredResults    = 1 << 20   // kept results in one snapshot
	PendingBytes     = 1 << 20   // one session's commands that wait for a result
	Request          = 1 << 20   // one frame or call from a client
	TokenlessRequest = 4 << 10   // one health check, reflection request or guest's sign-in
	Headers          = 64 << 10  // of one gRPC call or HTTP request
	BindRequest      = 8 << 20   // one frame from an external authority
	Games            = 64 << 10  // the games that an external authority describes, or a state's schema
	EventOverhead    = 32        // counted for each event, beside its name and body
	EventBytes       = 256 << 10 // all events that one hook emits
	Outbox           = 256 << 10 // events that wait for the event stream, before their room pauses
	HeldOutput       = 1 << 20   // output that waits for the log, before its room pauses
	BackendBytes     = 256 << 10 // backends' commands that wait in one room
	Response         = 16 << 20  // one frame or response to a client
	ClientBacklog    = 8 << 20   // frames that wait for one client
	MessageBytes     = 4 << 20   // all messages that one hook sends
	Bundle           = 16 << 20  // a TypeScript build, with its source map
	BundleChunk      = 512 << 10 // one part of its upload
	BackupChunk      = 512 << 10 // one part of a backup, in either direction
)

// Counts.
const (
	Properties            = 32
	Capabilities          = 32 // in one Hello
	Entities              = 50_000
	Fields                = 64 // of one entity
	Timers                = 1000
	Groups                = 16              // that one actor is in
	Viewers               = 4 * HiddenSeats // actors that have groups or a place to look from
	Scale                 = 1_000_000_000   // steps of a field's precision in 1
	Seats                 = 1000            // for players, and again for spectators
	HiddenSeats           = 10_000          // for players, in a type that hides its roster
	TickRate              = 240
	InputsPerTick         = 8         // of one seat; the oldest are dropped
	PendingCommands       = 256       // of one session
	FramesPerSecond       = 2000      // from one connection, each KiB counting as one more; faster ones are slowed
	BindFramesPerSecond   = 50_000    // the same for a dedicated server
	MasterFramesPerSecond = 10_000    // and for a master client
	Messages              = 20_000    // that one hook sends
	Deliveries            = 1_000_000 // of those messages, counting each recipient
	HooksOfOutput         = 3         // one turn's messages and events may come to this many times the limits of one hook
	Faults                = 3         // failures of a game on one actor's frames in a minute, at which the actor is kicked
	Streams               = 1000      // calls and sessions open at once on one connection; more wait
	Nesting               = 64        // levels in one value
	ClientNesting         = 32        // in one that a client sends, so that a game can wrap it
	BackendRequests       = 256       // request ids that a room remembers
	Builds                = 16        // of one game, that are kept or have rooms
	DeployedGames         = 32
)

// What one router allows to a player's tokens, and to callers with none.
const (
	CallsPerSecond       = 50 // calls and new streams of one actor
	CallBurst            = 1000
	CreatesPerSecond     = 2 // rooms that one actor creates
	CreateBurst          = 50
	ActorStreams         = 500  // gRPC streams of one actor, open at once
	TokenlessStreams     = 64   // health watches and reflection streams, open at once
	UnauthenticatedConns = 4096 // connections to one port that have shown no valid token
)

// WaitingSteps is how many of one seat's steps wait for their tick: a quarter of a second's, and at least 8.
func WaitingSteps(tickRate int) int { return max(8, tickRate/4) }

// WithMargin is how far a game itself may go past State, Entities or Timers. Commands, joins
// and inputs may not, so a player who fills a room to the limit does not make its next tick fail.
func WithMargin(limit int) int { return limit + limit/32 }

// CheckText refuses a name or id that is empty, too long or not UTF-8.
func CheckText(what, text string) error { return checkText(what, text, Text) }

// CheckName refuses a name that a host or a dedicated server cannot have.
func CheckName(name string) error {
	if !hostName.MatchString(name) {
		return fmt.Errorf("the name %q must be 1 to 253 letters, digits, '.', '_' or '-'", name)
	}
	return nil
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,253}$`)

// CheckID is CheckText for the id of an entity or a timer.
func CheckID(what, id string) error { return checkText(what, id, EntityID) }

func checkText(what, text string, limit int) error {
	switch {
	case text == "":
		return fmt.Errorf("%s is empty", what)
	case !utf8.ValidString(text):
		return fmt.Errorf("%s %q is not valid UTF-8", what, text)
	}
	return CheckSize(what, len(text), limit)
}

// CheckSize refuses a size over its limit.
func CheckSize(what string, size, limit int) error {
	if size > limit {
		return fmt.Errorf("%s is %d bytes: the limit is %d", what, size, limit)
	}
	return nil
}

// CheckProperties refuses a set of properties that is too large or badly named.
func CheckProperties(properties map[string]string) error {
	if len(properties) > Properties {
		return fmt.Errorf("there are %d properties: the limit is %d", len(properties), Properties)
	}
	size := 0
	for name, value := range properties {
		if err := CheckText("a property's name", name); err != nil {
			return err
		}
		if !utf8.ValidString(value) {
			return fmt.Errorf("property %q is not valid UTF-8", name)
		}
		size += len(name) + len(value)
	}
	return CheckSize("the set of properties", size, PropertyBytes)
}

// CutReason makes any text fit to send as a reason.
func CutReason(text string) string {
	if len(text) > Reason {
		text = text[:Reason-len("...")] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}
