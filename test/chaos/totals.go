package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/test/promises"
)

// totals is how much happened in a run.
type totals struct {
	promises.Totals
	ticketTotals
	laterWrites int
}

func (r *run) totals() totals {
	return totals{r.history.Totals(), countTickets(r.tickets.list()), int(r.streams.laterWrites.Load())}
}

// enoughFor returns an error if a run did too little to prove anything. It asks a small part of what an idle machine gives.
func (t totals) enoughFor(duration time.Duration) error {
	seconds := int(duration.Seconds())
	err := t.Reach(promises.Totals{
		Views: 20 * seconds, Writes: 5 * seconds, Durable: 10 * seconds, Failovers: seconds / 20, Transfers: seconds / 60, Spoiled: seconds,
		Requests: 2 * seconds, Disturbed: seconds / 10, Arrivals: seconds / 5,
	})
	need := func(what string, got, least int) {
		if least = max(1, least); got < least {
			err = errors.Join(err, fmt.Errorf("too few %s: %d, of at least %d", what, got, least))
		}
	}
	need("players who were matched alone", t.matchedAlone, seconds/10)
	need("players who were matched in a party", t.matchedInParty, seconds/20)
	need("writes to streams that were added under play", t.laterWrites, seconds/10)
	need("faults of whole machines", t.machineFaults(), seconds/120)
	for _, kind := range []string{deployFault, killNodeFault, raiseFault} {
		need(fmt.Sprintf("faults of the kind %q", kind), t.Faults[kind], 1)
	}
	return err
}

func (t totals) machineFaults() (count int) {
	for kind, n := range t.Faults {
		if strings.HasSuffix(kind, " "+string(machineNode)) {
			count += n
		}
	}
	return count
}
