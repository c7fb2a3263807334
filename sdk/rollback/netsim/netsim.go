// Package netsim is a seeded datagram network for tests and demonstrations.
//
// Time is counted in ticks, and moves only when Tick is called. The same seed
// and calls give the same deliveries on every platform. A Network is not safe
// for concurrent use.
package netsim

import "math/rand/v2"

const (
	// MaxDelay is the longest that a packet travels, in ticks. Longer delays are cut to it.
	MaxDelay = 1023
	// MaxInFlight is the most packets under way. Further ones are dropped.
	MaxInFlight = 1 << 16

	reorderTicks = 3
)

// Conditions describe one direction of a link. The zero value is a perfect link.
type Conditions struct {
	_ [0]func() // not comparable, so that it can gain a list or a map

	// Latency is the one-way delay in ticks. A packet takes at least until the next Tick.
	Latency int
	// Jitter adds from -Jitter to +Jitter ticks to each packet, evenly.
	Jitter int
	// Loss is the chance, from 0 to 1, that a packet is dropped.
	Loss float64
	// Reorder is the chance that a packet is held for 1 to 3 more ticks.
	Reorder float64
	// Duplicate is the chance that a packet arrives twice.
	Duplicate float64
}

// A Packet is a datagram that has arrived.
type Packet struct {
	From, To int
	Data     []byte
}

// Stats count packets: Sent + Duplicated = Delivered + Dropped + InFlight.
type Stats struct {
	Sent, Duplicated, Delivered, Dropped, InFlight int
	// Bytes is the payload of all that were sent.
	Bytes int64
}

type flight struct {
	Packet
	next *flight
}

type queue struct{ head, tail *flight }

// A Network carries packets between peers, which are any numbers.
type Network struct {
	random     *rand.Rand
	conditions Conditions
	links      map[[2]int]Conditions
	stats      Stats

	now     int // an index into due
	due     [MaxDelay + 1]queue
	landed  queue // returned by the last Tick
	free    *flight
	arrived []Packet
}

// New returns a network in which every link has the given conditions.
func New(seed uint64, conditions Conditions) *Network {
	return &Network{random: rand.New(rand.NewPCG(seed, 0)), conditions: conditions, links: map[[2]int]Conditions{}}
}

// Set changes the conditions of every link, for packets sent from now on.
func (n *Network) Set(conditions Conditions) {
	n.conditions = conditions
	clear(n.links)
}

// SetLink changes the conditions from one peer to another, in that direction only.
func (n *Network) SetLink(from, to int, conditions Conditions) {
	n.links[[2]int{from, to}] = conditions
}

// Send copies a packet into the network.
func (n *Network) Send(from, to int, data []byte) {
	conditions, ok := n.links[[2]int{from, to}]
	if !ok {
		conditions = n.conditions
	}
	n.stats.Sent++
	n.stats.Bytes += int64(len(data))
	if n.chance(conditions.Loss) {
		n.stats.Dropped++
		return
	}
	n.launch(from, to, data, n.delay(&conditions))
	if n.chance(conditions.Duplicate) {
		n.stats.Duplicated++
		n.launch(from, to, data, n.delay(&conditions))
	}
}

func (n *Network) chance(p float64) bool { return p > 0 && n.random.Float64() < p }

func (n *Network) delay(c *Conditions) int {
	delay := min(max(c.Latency, 0), MaxDelay)
	if jitter := min(c.Jitter, MaxDelay); jitter > 0 {
		delay += n.random.IntN(2*jitter+1) - jitter
	}
	if n.chance(c.Reorder) {
		delay = max(delay, 1) + 1 + n.random.IntN(reorderTicks)
	}
	return min(max(delay, 1), MaxDelay)
}

func (n *Network) launch(from, to int, data []byte, delay int) {
	if n.stats.InFlight == MaxInFlight {
		n.stats.Dropped++
		return
	}
	n.stats.InFlight++
	f := n.free
	if f == nil {
		f = new(flight)
	}
	n.free, f.next = f.next, nil
	f.Packet = Packet{From: from, To: to, Data: append(f.Data[:0], data...)}
	q := &n.due[(n.now+delay)%len(n.due)]
	if q.head == nil {
		q.head = f
	} else {
		q.tail.next = f
	}
	q.tail = f
}

// Tick moves time on by one tick and returns the packets that arrive, which
// are valid until the next Tick.
func (n *Network) Tick() []Packet {
	if n.landed.head != nil {
		n.landed.tail.next, n.free = n.free, n.landed.head
	}
	n.now = (n.now + 1) % len(n.due)
	n.landed, n.due[n.now] = n.due[n.now], queue{}
	n.arrived = n.arrived[:0]
	for f := n.landed.head; f != nil; f = f.next {
		n.arrived = append(n.arrived, f.Packet)
	}
	n.stats.InFlight -= len(n.arrived)
	n.stats.Delivered += len(n.arrived)
	return n.arrived
}

// Stats returns the counters.
func (n *Network) Stats() Stats { return n.stats }
