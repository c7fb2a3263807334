package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/task"
)

// stockTimers is read before any test shortens them.
var stockTimers = func() (found []time.Duration) {
	for _, timer := range natsTimers {
		found = append(found, *timer.value)
	}
	return found
}()

func TestTheTimersOfNATSAreWhereAndWhatTheyWere(t *testing.T) {
	for i, timer := range natsTimers {
		if stockTimers[i] != timer.stock {
			t.Errorf("%s is %s, want %s: read NATS's raft.go again, and correct natstimers.go", timer.name, stockTimers[i], timer.stock)
		}
	}
}

func got[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func jetStreamOf(t *testing.T, n *NATS) jetstream.JetStream {
	conn := got(nats.Connect("", nats.InProcessServer(n.server.Load()), nats.NoReconnect()))(t)
	t.Cleanup(conn.Close)
	return got(jetstream.New(conn))(t)
}

func TestStreamsGrowToThreeCopiesAndAnEmptyReplicaCostsNoWrite(t *testing.T) {
	ctx, lone := t.Context(), t.TempDir()
	single := got(StartSyncedNATS(lone, ""))(t)
	js := jetStreamOf(t, single)
	logs := got(js.CreateStream(ctx, jetstream.StreamConfig{Name: "LOGS", Subjects: []string{"log.*"}, Metadata: map[string]string{"identity": "first"}}))(t)
	got(js.CreateStream(ctx, jetstream.StreamConfig{Name: "UNUSED"}))(t)
	for _, subject := range []string{"log.gone", "log.a", "log.gone", "log.b", "log.gone"} {
		got(js.Publish(ctx, subject, make([]byte, 1<<20)))(t)
	}
	check(t, logs.Purge(ctx, jetstream.WithPurgeSubject("log.gone")))
	before := got(logs.GetMsg(ctx, 4))(t)
	single.Close()

	certificates, addrs, root := t.TempDir(), map[string]string{}, t.TempDir()
	check(t, got(secure.NewAuthority(time.Now().Add(time.Hour)))(t).Issue(certificates, secure.LinkName))
	replicas := map[string]*NATS{}
	start := func(names ...string) {
		for _, name := range names {
			replicas[name] = got(Replica{name, addrs[name], addrs, certificates}.StartNATS(filepath.Join(root, name), ""))(t)
			t.Cleanup(replicas[name].Close)
		}
	}
	hold := func(want StreamCopy, names ...string) {
		await(t, fmt.Sprint(names, " to hold ", want), func() bool {
			return !slices.ContainsFunc(names, func(name string) bool {
				return !slices.ContainsFunc(replicas[name].Streams(), func(c StreamCopy) bool { c.Leads = false; return c == want })
			})
		})
	}
	for _, name := range []string{"a", "b", "c"} {
		addrs[name] = got(FreeAddr("127.0.0.1"))(t)
	}
	start("a", "b", "c")
	// The first copy that gets as far is cut short, and the next replaces it.
	cut := errors.New("cut short")
	for _, outcome := range []error{cut, nil} {
		await(t, "the streams to be copied", func() bool {
			return replicas["a"].Joined() && errors.Is(replicas["a"].CopyStreams(ctx, lone, func(want StreamCopy) error {
				want.Leads = false
				hold(want, "a", "b", "c")
				return outcome
			}), outcome)
		})
	}
	hold(StreamCopy{Name: "UNUSED"}, "a", "b", "c")
	hold(StreamCopy{Name: "LOGS", Last: 5, Messages: 2}, "a", "b", "c")
	js = jetStreamOf(t, replicas["a"])
	await(t, "the copy to answer", func() bool {
		logs, err := js.Stream(ctx, "LOGS")
		if err != nil {
			return false
		}
		after, err := logs.GetMsg(ctx, 4)
		if config := logs.CachedInfo().Config; config.Replicas != 3 || config.Metadata["identity"] != "first" || err == nil && !after.Time.Equal(before.Time) {
			t.Fatalf("the copy has the settings %+v, or a message of another time", config)
		}
		return err == nil
	})

	// Only a and b have a write. Then b loses its disk, and meets c while a is away.
	replicas["c"].Close()
	await(t, "a write to be stored", func() bool {
		try, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, err := js.Publish(try, "log.a", nil, jetstream.WithExpectLastSequencePerSubject(2))
		last, _ := js.Stream(try, "LOGS")
		return err == nil || last != nil && last.CachedInfo().State.LastSeq == 6
	})
	replicas["a"].Close()
	replicas["b"].Close()
	check(t, os.RemoveAll(filepath.Join(root, "b")))
	start("b", "c")
	await(t, "b and c to meet", func() bool { return replicas["b"].server.Load().NumRemotes() > 0 })
	for end := time.Now().Add(3 * natsMaxElection); time.Now().Before(end); time.Sleep(replicaPoll) {
		if slices.ContainsFunc(append(replicas["b"].Streams(), replicas["c"].Streams()...), func(c StreamCopy) bool { return c.Leads }) {
			t.Fatal("an empty replica and one that is behind elected a leader")
		}
	}
	start("a")
	hold(StreamCopy{Name: "LOGS", Last: 6, Messages: 3}, "a", "b", "c")
}

func TestAReplicaWithAFullDiskStopsAndRaisesNoAlarm(t *testing.T) {
	etcd, _ := etcdIn(t, t.TempDir())
	etcd.replicated = true
	err := etcd.repair(t.Context(), t.Logf, func() error { return syscall.ENOSPC })
	if alarms := etcd.server.Server.Alarms(); !errors.Is(err, ErrDiskFull) || len(alarms) > 0 {
		t.Errorf("got %v, and the alarms %v", err, alarms)
	}
}

func TestASecondJoinerLeavesNoRefusedEntryInTheLog(t *testing.T) {
	ctx, dir, addrs := t.Context(), filepath.Join(t.TempDir(), "etcd"), map[string]string{}
	for _, name := range []string{"a", "b", "c"} {
		addrs[name] = got(FreeAddr("127.0.0.1"))(t)
	}
	founder := Replica{"a", addrs["a"], addrs, t.TempDir()}
	check(t, got(secure.NewAuthority(time.Now().Add(time.Hour)))(t).Issue(founder.TLSDir, secure.LinkName))
	check(t, founder.FoundEtcd(ctx, dir, ""))
	etcd := got(founder.StartEtcd(ctx, dir, "", nil))(t)
	defer etcd.Close()
	empty := func() error { return nil }
	await(t, "b to be admitted", func() bool { _, err := etcd.Admit(ctx, addrs["b"], empty); return err == nil })
	if _, err := etcd.Admit(ctx, addrs["c"], empty); err == nil || err.Error() != "another machine is joining" {
		t.Errorf("got %v, want a refusal that comes before etcd's own", err)
	}
}

func TestAReplicaThatHasForgottenEntriesIsToldWhatToDo(t *testing.T) {
	node := got(raft.NewRawNode(&raft.Config{
		ID: 1, ElectionTick: 2, HeartbeatTick: 1, MaxInflightMsgs: 1, Storage: raft.NewMemoryStorage(),
		Logger: &raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)},
	}))(t)
	defer func() {
		if words := explainEnd(fmt.Sprintln(recover())); !strings.Contains(words, "move it away") {
			t.Errorf("it says %q", words)
		}
	}()
	_ = node.Step(&raftpb.Message{Type: raftpb.MsgHeartbeat.Enum(), From: new(uint64(2)), To: new(uint64(1)), Term: new(uint64(1)), Commit: new(uint64(5))})
}

func TestAStreamThatNATSLeavesOutFailsTheCopy(t *testing.T) {
	lone := t.TempDir()
	single := got(StartSyncedNATS(lone, ""))(t)
	got(jetStreamOf(t, single).CreateStream(t.Context(), jetstream.StreamConfig{Name: "LOGS"}))(t)
	single.Close()
	damaged := filepath.Join(streamsPath(lone), "LOGS")
	check(t, os.WriteFile(filepath.Join(damaged, server.JetStreamMetaFile), []byte("{"), 0o600))
	to := got(StartNATS(t.TempDir(), ""))(t)
	defer to.Close()
	if err := to.CopyStreams(t.Context(), lone, func(StreamCopy) error { return nil }); err == nil || !strings.Contains(err.Error(), damaged) {
		t.Errorf("got %v, want an error that names %s", err, damaged)
	}
}

func TestALeaderThatWasCutOffWithManyWritesCatchesUp(t *testing.T) {
	ctx, certificates, root := t.Context(), t.TempDir(), t.TempDir()
	check(t, got(secure.NewAuthority(time.Now().Add(time.Hour)))(t).Issue(certificates, secure.LinkName))
	names, addrs, replicas := []string{"a", "b", "c"}, map[string]string{}, map[string]*NATS{}
	for _, name := range names {
		addrs[name] = got(FreeAddr("127.0.0.1"))(t)
	}
	start := func(names ...string) {
		for _, name := range names {
			replicas[name] = got(Replica{name, addrs[name], addrs, certificates}.StartNATS(filepath.Join(root, name), ""))(t)
			t.Cleanup(replicas[name].Close)
		}
	}
	briefly := func(call func(context.Context) error) bool {
		try, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		return call(try) == nil
	}
	start(names...)
	js, old := jetStreamOf(t, replicas["a"]), ""
	await(t, "the stream to have a leader", func() bool {
		return briefly(func(ctx context.Context) error {
			stream, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "LOGS", Subjects: []string{"log"}, Replicas: 3})
			if err == nil {
				old = stream.CachedInfo().Cluster.Leader
				_, err = js.Publish(ctx, "log", nil)
			}
			return err
		}) && old != ""
	})
	others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == old })
	await(t, "all to vote", func() bool {
		return !slices.ContainsFunc(names, func(name string) bool { c := replicas[name].Streams(); return len(c) == 0 || c[0].Last == 0 })
	})

	// The leader takes writes that it can never commit, each in an entry of its own.
	const writes = 300
	conn := jetStreamOf(t, replicas[old]).Conn()
	replicas[others[0]].Close()
	replicas[others[1]].Close()
	for range writes {
		check(t, errors.Join(conn.Publish("log", []byte("lost")), conn.Flush()))
		task.Sleep(ctx, 2*time.Millisecond)
	}
	replicas[old].Close()
	start(others...)
	js = jetStreamOf(t, replicas[others[0]])
	var last uint64
	await(t, "the others to go further", func() bool {
		for last < 2*writes && briefly(func(ctx context.Context) error {
			ack, err := js.Publish(ctx, "log", []byte("kept"))
			if err == nil {
				last = ack.Sequence
			}
			return err
		}) {
		}
		return last >= 2*writes
	})

	start(old)
	for _, name := range others {
		repairing(t, replicas[name].Repair)
	}
	await(t, "the old leader to catch up", func() bool {
		copies := replicas[old].Streams()
		return len(copies) > 0 && copies[0].Last == last && copies[0].Messages == last
	})
}
