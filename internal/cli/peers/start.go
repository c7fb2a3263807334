package peers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

const (
	poll = 100 * time.Millisecond
	// quietFor is how long a wait lasts before the log says what it is for.
	quietFor = time.Second
	// joinTimeout bounds one try at getting etcd's data from the others.
	joinTimeout = 2 * time.Minute
	// catchUpFor is how long a start waits for its copies to be current. Rooms can run without, since the other two are.
	catchUpFor = 30 * time.Second
	// gatherFor is how long a start of the whole cluster waits for the hosts of a slower machine.
	gatherFor = 5 * time.Second
	// verifyFor is how long the other machines get to fetch one stream of the founder's.
	verifyFor = 10 * time.Minute
	// formedFile is written once all three machines hold all the founder's data. No room runs before that.
	formedFile = "formed"
)

// Start founds, joins or rejoins the cluster, and returns once rooms can run here. It
// waits for the other machines until ctx ends. The stores listen at the two Unix sockets.
func (m *Machine) Start(ctx context.Context, etcdAddr, natsAddr string) error {
	if err := m.startEtcd(ctx, etcdAddr); err != nil {
		return err
	}
	// Only now is it certain that this machine has not been replaced.
	nats, err := m.replica(natsOffset).StartNATS(m.folder.nats(), natsAddr)
	if err != nil {
		return err
	}
	m.locked(func() { m.nats = nats })
	if m.shared, err = m.etcd.Shared(); err != nil {
		return err
	}
	if err := m.awaitFormed(ctx); err != nil {
		return err
	}
	m.locked(func() { m.formed = true })
	if err := embedded.RemoveStreams(m.folder.loneNATS()); err != nil {
		return err
	}
	began := time.Now()
	return m.await(ctx, func() (string, error) {
		if !nats.Joined() {
			return "waiting for NATS to reach the other machines, on the second port after their own", nil
		} else if nats.Behind() != "" && time.Since(began) < catchUpFor {
			return "waiting for this machine's copies to catch up", nil
		}
		return "", nil
	})
}

// AwaitHosts comes between the start of this machine's hosts and that of its router. The
// first router shares out the saved rooms among the hosts that there are, and rooms stay where they land.
func (m *Machine) AwaitHosts(ctx context.Context) {
	m.locked(func() { m.hasHosts = true })
	ctx, cancel := context.WithTimeout(ctx, gatherFor)
	defer cancel()
	for hostsComing(m.ask(ctx, m.others()...)) && task.Sleep(ctx, poll/2) {
	}
}

// await calls try until it gives no reason to wait, or fails. It logs each reason that lasts.
func (m *Machine) await(ctx context.Context, try func() (why string, _ error)) error {
	var last, logged string
	var since time.Time
	for {
		began := time.Now()
		why, err := try()
		if why == "" || err != nil {
			return err
		}
		if why != last {
			last, since = why, began
		}
		if why != logged && time.Since(since) > quietFor && ctx.Err() == nil {
			logged = why
			m.hooks.Logf("%s", why)
		}
		if !task.Sleep(ctx, poll) {
			return fmt.Errorf("%s: %w", why, ctx.Err())
		}
	}
}

func (m *Machine) replica(offset int) embedded.Replica {
	r := embedded.Replica{Name: m.Self.Name(), Listen: m.listenAddr(offset), Addrs: map[string]string{}, TLSDir: m.folder.LinkTLS()}
	for _, p := range m.List {
		r.Addrs[p.Name()] = p.addr(offset)
	}
	return r
}

func (m *Machine) startEtcd(ctx context.Context, addr string) error {
	return m.await(ctx, func() (string, error) {
		own, others := m.status(), m.ask(ctx, m.others()...)
		next, err := decide(own, others)
		switch {
		case err != nil || next.action == wait:
			return next.why, err
		case next.action == join:
			return m.join(ctx, next.via, addr)
		case next.action == found:
			err = m.found(ctx, own.HasData, addr)
		}
		if _, missing := os.Stat(m.folder.keyFile()); err == nil && missing != nil {
			if why := m.fetchKey(ctx, others...); why != "" {
				return why, nil
			}
		}
		if err == nil {
			err = m.runEtcd(ctx, addr, nil)
		}
		if errors.Is(err, embedded.ErrReplaced) {
			err = fmt.Errorf("%w since it last used %s: move that folder away, and it joins as an empty one", err, m.folder)
		}
		return "", err
	})
}

// found leaves a single machine's folder until its last step.
func (m *Machine) found(ctx context.Context, hasData bool, addr string) error {
	if err := m.hooks.BeforeFounding(ctx, hasData); err != nil {
		return err
	}
	if err := m.replica(etcdOffset).FoundEtcd(ctx, m.folder.etcd(), addr); err != nil {
		return err
	}
	m.hooks.Logf("founding a cluster of %s", spell(m.List))
	return m.remember(rand.Text(), m.Self.String())
}

func (m *Machine) remember(cluster, founder string) error {
	record := Record{Cluster: cluster, Founder: founder, Peers: spell(m.List), Self: m.Self.String()}
	if err := errors.Join(devfile.WriteJSON(m.folder.recordFile(), record), secure.SyncDir(string(m.folder))); err != nil {
		return err
	}
	m.locked(func() { m.record = record })
	return nil
}

// join returns a reason to try again. Until its etcd has served, the machine counts as empty.
func (m *Machine) join(ctx context.Context, via Answer, addr string) (why string, _ error) {
	if why := m.fetchKey(ctx, via); why != "" {
		return why, nil
	}
	var members []string
	err := m.client.call(ctx, via.Peer, admitPath, m.Self, &members)
	if err == nil {
		// No sooner, or a cluster that has lost its majority would keep this machine from the one that replaces it.
		if err := m.remember(via.Cluster, via.Founder); err != nil {
			return "", err
		}
		m.hooks.Logf("joining the cluster through %s", via.Peer)
		ctx, cancel := context.WithTimeout(ctx, joinTimeout)
		defer cancel()
		err = m.runEtcd(ctx, addr, members)
	}
	if err != nil {
		return fmt.Sprint("cannot join yet: ", err), nil
	}
	return "", nil
}

// fetchKey copies the key that signs tokens from a member, or says why it cannot.
func (m *Machine) fetchKey(ctx context.Context, from ...Answer) (why string) {
	err := errors.New("no member answers")
	for _, member := range from {
		var key string
		if !member.stays() {
			continue
		}
		if err = m.client.call(ctx, member.Peer, keyPath, m.Self, &key); err == nil {
			err = secure.WriteFile(m.folder.keyFile(), []byte(key+"\n"))
		}
		if err == nil {
			return ""
		}
	}
	return fmt.Sprint("cannot get the cluster key yet: ", err)
}

func (m *Machine) runEtcd(ctx context.Context, addr string, members []string) error {
	if err := m.issue(m.folder.LinkTLS(), "cluster "+m.record.Cluster); err != nil {
		return err
	}
	slow := time.AfterFunc(5*quietFor, func() {
		m.hooks.Logf("waiting for etcd to reach another machine that has the cluster's data, on the first port after its own")
	})
	defer slow.Stop()
	etcd, err := m.replica(etcdOffset).StartEtcd(ctx, m.folder.etcd(), addr, members)
	m.locked(func() { m.etcd = etcd })
	return err
}

// awaitFormed has the founder finish the cluster, and the others wait for that.
func (m *Machine) awaitFormed(ctx context.Context) error {
	return m.await(ctx, func() (string, error) {
		switch _, err := m.shared.Read(ctx, formedFile); {
		case err == nil:
			return "", nil
		case !errors.Is(err, fs.ErrNotExist):
			return err.Error(), nil
		case m.record.Founder != m.record.Self:
			return fmt.Sprintf("waiting for %s to finish founding the cluster", m.record.Founder), nil
		}
		for _, a := range m.ask(ctx, m.List...) {
			if a.Err != nil || !a.Joined {
				return "waiting for the stores of all three machines to reach each other", nil
			}
		}
		err := m.hooks.BeforeFormed(ctx, m.shared)
		if err == nil && embedded.HasStreams(m.folder.loneNATS()) {
			err = m.nats.CopyStreams(ctx, m.folder.loneNATS(), func(stream embedded.StreamCopy) error { return m.verify(ctx, stream) })
		}
		if err == nil {
			err = m.shared.Write(ctx, formedFile, nil)
		}
		if err != nil && ctx.Err() == nil {
			m.hooks.Logf("%v", err)
		}
		if err != nil && task.Sleep(ctx, quietFor) {
			return "copying this machine's streams again", nil
		}
		return "", err
	})
}

// verify waits until every machine says that its own copy is whole.
func (m *Machine) verify(ctx context.Context, want embedded.StreamCopy) error {
	ctx, cancel := context.WithTimeout(ctx, verifyFor)
	defer cancel()
	err := m.await(ctx, func() (string, error) {
		for _, a := range m.ask(ctx, m.List...) {
			if a.Err != nil {
				return "", a.Err
			}
			if !slices.ContainsFunc(a.Streams, func(got embedded.StreamCopy) bool {
				return got.Name == want.Name && got.Last == want.Last && (want.Messages == 0 || got.Messages == want.Messages)
			}) {
				return fmt.Sprintf("waiting for %s to fetch the stream %s", a.Peer, want.Name), nil
			}
		}
		return "", nil
	})
	if err == nil {
		m.hooks.Logf("the stream %s now has three copies", want.Name)
	}
	return err
}
