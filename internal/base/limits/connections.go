package limits

import "time"

// AddressPeriod is how long an address takes to get back its whole allowance of new guests or rooms.
const AddressPeriod = 10 * time.Minute

// RecentMessages is how many received messages a session remembers, to drop a message that a failover repeats.
const RecentMessages = 4096

// How a large frame goes to a client that takes it in parts.
const (
	Part          = 32 << 10 // bytes in one part; a frame that is no larger goes whole
	PartsInFlight = 4        // parts that the client has yet to confirm
)

// SpareFiles is how many file descriptors a process reserves for its links and stores.
const SpareFiles = 256
