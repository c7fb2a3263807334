package embedded

import (
	"sync"
	"time"
	_ "unsafe" // for go:linkname
)

// NATS has no setting for its elections, and no call that starts one. It keeps these timers in
// variables for its own tests. If one is renamed, setting it here does nothing, and a test fails.

//go:linkname natsHeartbeat github.com/nats-io/nats-server/v2/server.hbInterval
var natsHeartbeat time.Duration

//go:linkname natsMinElection github.com/nats-io/nats-server/v2/server.minElectionTimeout
var natsMinElection time.Duration

//go:linkname natsMaxElection github.com/nats-io/nats-server/v2/server.maxElectionTimeout
var natsMaxElection time.Duration

//go:linkname natsMaxCampaign github.com/nats-io/nats-server/v2/server.maxCampaignTimeout
var natsMaxCampaign time.Duration

//go:linkname natsLostQuorum github.com/nats-io/nats-server/v2/server.lostQuorumInterval
var natsLostQuorum time.Duration

//go:linkname natsLostQuorumCheck github.com/nats-io/nats-server/v2/server.lostQuorumCheck
var natsLostQuorumCheck time.Duration

var natsTimers = []struct {
	name         string
	value        *time.Duration
	stock, short time.Duration
}{
	{"hbInterval", &natsHeartbeat, time.Second, 100 * time.Millisecond},
	{"minElectionTimeout", &natsMinElection, 4 * time.Second, 600 * time.Millisecond},
	{"maxElectionTimeout", &natsMaxElection, 9 * time.Second, time.Second},
	// How long a replica waits to stand after it has refused its vote to one that is behind.
	{"maxCampaignTimeout", &natsMaxCampaign, 800 * time.Millisecond, 250 * time.Millisecond},
	// How long a leader that is cut off takes itself for one, and how often it looks.
	{"lostQuorumInterval", &natsLostQuorum, 10 * time.Second, 3 * time.Second},
	{"lostQuorumCheck", &natsLostQuorumCheck, 10 * time.Second, time.Second},
}

// shortenElections holds for the whole process, and must come before its first replica of NATS.
var shortenElections = sync.OnceFunc(func() {
	for _, timer := range natsTimers {
		*timer.value = timer.short
	}
})
