package client

import "time"

// Event is something that happened in a session. It is one of [Joined],
// [Updated], [Result], [Durable], [Message], [InputRefused], [SeatJoined],
// [SeatLeft], [GraceStarted], [GraceEnded], [Notice], [Recovering], [Resumed],
// [ProtectionChanged], [PropertiesChanged], [MasterChanged], [Ticket], [Moved],
// [Lagged] and [Ended]. More may be added.
type Event interface{ event() }

// Joined is a session's first event.
type Joined struct {
	RoomID string
	Actor  string
	Epoch  uint32
	// Seats holds every seat, the session's own included; or only that one, if the type hides its roster.
	Seats      []Seat
	Properties map[string]string
}

// Updated says that the view changed, or that one of the session's inputs was applied.
type Updated struct {
	// View is the view just after this update.
	View    *View
	Changes []Change
}

// Result is the game's response to a command. It comes once, and again only if
// a failover applies the command again with another outcome.
type Result struct {
	Seq    uint64
	Answer Value
	// Rejection, if not empty, is why the game rejected the command.
	Rejection string
	// Revised says that this replaces an earlier result.
	Revised bool
}

// Durable says that all commands up to Seq will never be undone. Seq only rises.
type Durable struct{ Seq uint64 }

// Message is something that the game sent to the session. It comes at most once.
type Message struct {
	Name string
	Body Value
}

// InputRefused says that the game could not read an input's body, so the input
// had no effect. Only a development cluster reports this, once for each name in an
// epoch. It also goes to slog's default log.
type InputRefused struct {
	Name  string
	Cause string
}

// SeatJoined says that another actor took a seat.
type SeatJoined struct{ Seat Seat }

// SeatLeft says that another actor's seat was given up.
type SeatLeft struct {
	Actor string
	// Reason is empty if it happened while this session was out of contact.
	Reason LeaveReason
}

// GraceStarted says that a place is being held for someone's return.
type GraceStarted struct {
	// Actor is empty if the place is an external authority's.
	Actor     string
	Authority bool
	// Deadline is by the local clock. It moves on while the room has no authority.
	Deadline time.Time
}

// GraceEnded says how a grace window ended.
type GraceEnded struct {
	Actor     string
	Authority bool
	// Returned is false if the window expired.
	Returned bool
}

// Notice warns of what the platform is about to do to the room.
type Notice struct {
	Action NoticeAction
	// Reason is "drain", "shutdown", "host_failing", "reload" under `roomd dev --watch`, or a [CloseReason].
	Reason string
	// Deadline is the earliest time of the action, by the local clock.
	Deadline time.Time
}

// Recovering says that the session lost its connection, or the room its
// authority. Until [Resumed] or [Ended], inputs are dropped and commands wait.
// It comes again when the detail changes.
type Recovering struct{ Detail string }

// Resumed says that the session plays on. An [Updated] with the whole view follows.
type Resumed struct {
	Cause ResumeCause
	Epoch uint32
}

// ProtectionChanged says that the room's writes began to fail, or work again.
type ProtectionChanged struct{ Protection Protection }

// PropertiesChanged holds all of the room's properties after a change.
type PropertiesChanged struct{ Properties map[string]string }

// MasterChanged says that the session has begun or ceased to run its room's game.
type MasterChanged struct {
	Master bool
	// Detail says why it is not the master.
	Detail string
}

// Ticket lets the player into its authority's own netcode, once. A new one comes
// with a new authority, and after the authority reports the player dropped.
// The session must stay open meanwhile.
type Ticket struct {
	_ [0]func() // not comparable, so that it can gain a list or a map

	// Address is the address that the authority published.
	Address string
	// Ticket is what the player presents to the authority.
	Ticket string
}

// Lagged stands for events that were dropped because nobody read them in time.
// The session itself lost nothing; later events follow on from this state.
type Lagged struct {
	// Missed counts the dropped events.
	Missed     int
	View       *View
	Seats      []Seat
	Properties map[string]string
	// Durable is the highest durable command.
	Durable uint64
}

// Ended is a session's last event. It is never dropped.
type Ended struct {
	// Reason is empty if the room did not end the session: it was closed here, or could not resume.
	Reason LeaveReason
	// Detail is the reason that the game gave for a kick.
	Detail string
	// Ending is set if the room closed.
	Ending *Ending
	// Err is what [Session.Err] returns.
	Err error
}

func (Joined) event()            {}
func (Updated) event()           {}
func (Result) event()            {}
func (Durable) event()           {}
func (Message) event()           {}
func (InputRefused) event()      {}
func (SeatJoined) event()        {}
func (SeatLeft) event()          {}
func (GraceStarted) event()      {}
func (GraceEnded) event()        {}
func (Notice) event()            {}
func (Recovering) event()        {}
func (Resumed) event()           {}
func (ProtectionChanged) event() {}
func (PropertiesChanged) event() {}
func (MasterChanged) event()     {}
func (Ticket) event()            {}
func (Moved) event()             {}
func (Lagged) event()            {}
func (Ended) event()             {}

// LeaveReason says why a session ended.
type LeaveReason string

// The reasons for which a session ends.
const (
	LeaveLeft       LeaveReason = "left"
	LeaveKicked     LeaveReason = "kicked"
	LeaveExpired    LeaveReason = "expired"
	LeaveReplaced   LeaveReason = "replaced"
	LeaveRoomClosed LeaveReason = "room_closed"
	// LeaveMoved is no failure: the player has taken the seat that [Moved] announced.
	LeaveMoved LeaveReason = "moved"
)

// ResumeCause says what interrupted a session.
type ResumeCause string

// The causes of a resume.
const (
	// CauseReconnect means that the connection was made anew and the room did not move.
	CauseReconnect ResumeCause = "reconnect"
	// CauseTransfer means that the room moved and lost nothing.
	CauseTransfer ResumeCause = "transfer"
	// CauseFailover means that the room resumed from a snapshot: the view and the tick may go back.
	CauseFailover ResumeCause = "failover"
)

// NoticeAction is what a [Notice] announces.
type NoticeAction string

// The actions that are announced.
const (
	// NoticeTransfer means that the room will move and lose nothing.
	NoticeTransfer NoticeAction = "transfer"
	// NoticeClose means that the room will close.
	NoticeClose NoticeAction = "close"
	// NoticeWait means that the room will stop and wait for its authority to return.
	NoticeWait NoticeAction = "wait"
	// NoticeCancel withdraws the previous notice.
	NoticeCancel NoticeAction = "cancel"
)
