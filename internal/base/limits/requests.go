package limits

import "time"

// What one request of a room's may hold.
const (
	RequestContext = 1 << 10 // bytes
	Places         = 1000    // actors

	RequestTimeout    = 10 * time.Second // by default
	MaxRequestTimeout = time.Hour
	Hold              = 30 * time.Second // how long a room's reservation lasts by default
	MaxHold           = time.Hour
	ProfileTimeout    = 5 * time.Second // how long a join is held by default
	MaxProfileTimeout = 30 * time.Second
)

// ReservedFor is the longest that CreateRoom holds seats.
const ReservedFor = 30 * 24 * time.Hour

// How much a room may ask. Each request counts RequestOverhead beside its contents.
const (
	RequestOverhead  = 64
	HookRequests     = 1000
	HookRequestBytes = 256 << 10
	SentRequests     = 4096 // that wait for their replies; more fail
	SentBytes        = 512 << 10
)

// What a room remembers of other rooms' requests.
const (
	KeptRequests     = 256              // the latest, however old
	RequestMemory    = 30 * time.Second // and all that changed this lately
	ReceivedRequests = 8192             // in all; more wait
	ReceivedBytes    = 512 << 10        // of commands that wait, and of reservations
	RememberedBytes  = 2 << 20          // in all; more wait. Past half of it, only those that changed lately are kept.
	KeptAnswers      = 256 << 10
)

// What one router does for rooms.
const (
	OpenAsks = 20_000 // requests under way; more wait
	// Rooms of one type create this many a second. Each room is also held to a
	// player's rate, but for the rooms that it creates to move its players to.
	TypeCreatesPerSecond = 200
	TypeCreateBurst      = 1000
	// CreateWithin is how old a request may be, by the wall clock, and still create a room.
	CreateWithin = 5 * time.Minute
)
