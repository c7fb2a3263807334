package peers

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
)

// State is how a machine stands.
type State string

// The states.
const (
	Starting State = "starting"
	Up       State = "up"
	// Stopping is while its rooms are being saved, and Leaving is after that.
	Stopping State = "stopping"
	Leaving  State = "leaving"
)

// Status is what a machine tells the others.
type Status struct {
	// Record has no Cluster until the machine has founded one, or has been admitted to one.
	Record
	// HasData is whether its stores hold anything: as a member, or else from running alone.
	HasData bool  `json:"hasData"`
	State   State `json:"state"`
	// Admits is whether its etcd has a leader, and Joined whether its NATS has.
	Admits     bool `json:"admits"`
	Joined     bool `json:"joined"`
	EtcdLeader bool `json:"etcdLeader"`
	// Formed is whether it knows that all three machines have had the founder's data.
	Formed bool `json:"formed"`
	// HasHosts is whether its hosts have started.
	HasHosts bool `json:"hasHosts"`
	// Behind says which of its copies is not current, if any.
	Behind  string                `json:"behind"`
	Streams []embedded.StreamCopy `json:"streams"`
}

func (s Status) single() bool { return s.Cluster == "" && s.HasData }
func (s Status) stops() bool  { return s.State == Stopping || s.State == Leaving }

// Answer is a machine's status, or why there is none.
type Answer struct {
	Peer Peer
	Status
	Err error
}

// stays reports whether the machine is a member that means to go on.
func (a Answer) stays() bool { return a.Err == nil && a.Cluster != "" && a.HasData && !a.stops() }

// mismatch is why a machine that answers cannot be of this cluster.
type mismatch struct{ error }

// vet gives the answer an error if it is not from that machine of our cluster.
func (a Answer) vet(own Record) Answer {
	switch {
	case a.Err != nil:
	case a.Peers != own.Peers:
		a.Err = mismatch{fmt.Errorf("%s has --peers %s, and this machine has %s: give all the same list", a.Peer, a.Peers, own.Peers)}
	case a.Self != a.Peer.String():
		a.Err = mismatch{fmt.Errorf("the machine at %s takes itself for %s: check its --self", a.Peer, a.Self)}
	case a.Cluster != "" && own.Cluster != "" && a.Cluster != own.Cluster:
		a.Err = mismatch{fmt.Errorf("the data folders of %s and of this machine are of different clusters: move the wrong one away, and its machine joins as an empty one", a.Peer)}
	}
	return a
}

type action int

const (
	wait   action = iota
	found         // make this machine's stores the first of a new cluster
	join          // have a member admit this empty machine
	resume        // start the stores of a member
)

type step struct {
	action action
	via    Answer // for join
	why    string // for wait
}

// decide says what a starting machine does next, given the vetted answers of all the others. An
// error means that it should exit. One stranger does not cause that, since the fault may be the stranger's.
func decide(own Status, others []Answer) (step, error) {
	var faults []error
	var silent []string
	var heard []Answer
	for _, a := range others {
		if _, ok := errors.AsType[mismatch](a.Err); ok {
			faults = append(faults, a.Err)
		}
		if a.Err != nil {
			silent = append(silent, a.Err.Error())
		} else {
			heard = append(heard, a)
		}
	}
	if len(faults) == len(others) {
		return step{}, errors.Join(faults...)
	}
	first := func(is func(Answer) bool) (Answer, bool) {
		if i := slices.IndexFunc(heard, is); i >= 0 {
			return heard[i], true
		}
		return Answer{}, false
	}
	waitFor := func(format string, args ...any) (step, error) {
		return step{why: strings.Join(append(silent, fmt.Sprintf(format, args...)), "\n")}, nil
	}
	member, clustered := first(func(a Answer) bool { return a.Cluster != "" })
	single, hasSingle := first(Answer.single)
	stopping, hasStopping := first(Answer.stops)
	admitter, admits := first(func(a Answer) bool { return a.Admits && a.stays() })
	founder, _, _ := strings.Cut(own.Peers, ",")

	switch {
	case own.single() && clustered:
		return step{}, fmt.Errorf("this data folder has a single machine's rooms, and %s is in a cluster already. "+
			"roomd cannot merge them: start this machine with an empty data folder, or else both of the others", member.Peer)
	case own.single() && hasSingle:
		return step{}, fmt.Errorf("this data folder and that of %s each have a single machine's rooms. "+
			"roomd cannot merge them: keep one, and start the other machine with an empty data folder", single.Peer)
	case hasStopping:
		// It would make a majority with this one, and take that away again.
		return waitFor("waiting for %s to stop", stopping.Peer)
	case own.Cluster != "" && own.HasData && len(heard) > 0:
		return step{action: resume}, nil
	case own.Cluster != "" && own.HasData:
		return waitFor("waiting for one of them, since a cluster needs two of its three machines")
	case admits && admitter.Founder == own.Self && !admitter.Formed:
		// The founder's own folder may have the only copy of the streams, and would be refused from then on.
		return waitFor("waiting to join: this machine has not finished founding the cluster, and its data folder is empty. " +
			"Start it with the folder that it had, or start all three with empty ones")
	case admits:
		return step{action: join, via: admitter}, nil
	case clustered || own.Cluster != "":
		return waitFor("waiting to join: that needs both other machines, with their data. If two have lost theirs, restore a backup of the third")
	case len(silent) > 0:
		return waitFor("waiting for all three machines: a new cluster forms only once none can have other data")
	case hasSingle:
		return waitFor("waiting for %s to bring its rooms into the cluster", single.Peer)
	case own.single() || own.Self == founder:
		return step{action: found}, nil
	}
	return waitFor("waiting for %s to found the cluster", founder)
}

// hostsComing reports whether the whole cluster is starting, and another machine has yet to start its hosts.
func hostsComing(others []Answer) bool {
	return !slices.ContainsFunc(others, func(a Answer) bool { return a.Err == nil && a.State == Up }) &&
		slices.ContainsFunc(others, func(a Answer) bool { return a.Err == nil && a.State == Starting && !a.HasHosts })
}
