package snapshot

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server" //nolint:depguard // internal/cli/embedded starts only a NATS that is set up rightly
	"github.com/nats-io/nats.go/jetstream"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/test/cluster"
)

// watch runs Watch until the test ends.
func (b *bench) watch(store *Store) *Store {
	ctx, cancel := context.WithCancel(b.ctx)
	var watching sync.WaitGroup
	watching.Go(func() { store.Watch(ctx) })
	b.Cleanup(func() { cancel(); watching.Wait() })
	return store
}

func (b *bench) config(stream string) (config jetstream.StreamConfig) {
	b.Helper()
	b.until("the stream answers", func() bool {
		ctx, cancel := context.WithTimeout(b.ctx, time.Second)
		defer cancel()
		opened, err := b.store.js.Stream(ctx, stream)
		if err == nil {
			config = opened.CachedInfo().Config
		}
		return err == nil
	})
	return config
}

func (b *bench) edit(stream string, change func(*jetstream.StreamConfig)) {
	b.Helper()
	config := b.config(stream)
	change(&config)
	_, err := b.store.js.UpdateStream(b.ctx, config)
	b.must(err)
}

// detail is that of a problem, or "" if the store does not have it.
func detail(store *Store, code string) string {
	for _, p := range store.Problems() {
		if p.GetCode() == code {
			return p.GetDetail()
		}
	}
	return ""
}

func (b *bench) awaitProblem(store *Store, code, words string) {
	b.Helper()
	b.until(fmt.Sprintf("the problem %s says %q", code, words), func() bool { return strings.Contains(detail(store, code), words) })
}

func TestUnsafeSettingsAreRepairedAtStartAndWhileRunning(t *testing.T) {
	b := newBench(t)
	spoil := func() {
		for _, stream := range []string{streamName, eventStream} {
			b.edit(stream, func(c *jetstream.StreamConfig) {
				c.MaxAge, c.MaxBytes, c.MaxMsgs, c.MaxMsgsPerSubject, c.MaxMsgSize = time.Hour, 1<<20, 100, 1, 1000
				c.Discard, c.DiscardNewPerSubject, c.AllowDirect, c.NoAck, c.AllowRollup = jetstream.DiscardNew, true, true, true, false
				c.Subjects = []string{stream + ".*"}
				c.SubjectTransform = &jetstream.SubjectTransformConfig{Source: stream + ".*", Destination: "elsewhere"}
			})
		}
	}
	sound := func() bool {
		logs, events := b.config(streamName), b.config(eventStream)
		for _, c := range []jetstream.StreamConfig{logs, events} {
			if c.MaxMsgs > 0 || c.MaxMsgsPerSubject > 0 || c.MaxMsgSize > 0 || c.AllowDirect || c.NoAck || c.SubjectTransform != nil {
				return false
			}
		}
		return logs.MaxAge == 0 && logs.MaxBytes < 0 && logs.AllowRollup && events.Discard == jetstream.DiscardOld &&
			events.MaxAge == time.Hour && events.MaxBytes == 1<<20
	}
	spoil()
	store := b.open(Options{})
	if !sound() {
		t.Fatalf("after a start the streams are %+v and %+v", b.config(streamName), b.config(eventStream))
	}
	spoil()
	b.watch(store)
	b.until("the streams are repaired", sound)
	b.must(b.write(b.claim(store, 1), strings.Repeat("x", 2000)))
	b.must(store.Publish(b.ctx, numbered(1, 1)))
}

func TestSettingsThatCannotBeRepairedAreRefusedByName(t *testing.T) {
	for setting, change := range map[string]func(*jetstream.StreamConfig){
		"storage: memory":      func(c *jetstream.StreamConfig) { c.Storage = jetstream.MemoryStorage },
		"persist_mode: async":  func(c *jetstream.StreamConfig) { c.PersistMode = jetstream.AsyncPersistMode },
		"retention: workqueue": func(c *jetstream.StreamConfig) { c.Retention = jetstream.WorkQueuePolicy },
		"deny_purge: true":     func(c *jetstream.StreamConfig) { c.DenyPurge, c.AllowRollup = true, false },
	} {
		t.Run(setting, func(t *testing.T) {
			b := newBench(t)
			config := b.config(streamName)
			change(&config)
			b.must(b.store.js.DeleteStream(b.ctx, streamName))
			cluster.Must(b.store.js.CreateStream(b.ctx, config))(t)
			if _, err := Open(b.ctx, Options{Addrs: []string{b.server.Addr()}}); err == nil || !strings.Contains(err.Error(), setting) {
				t.Errorf("a start gave %v", err)
			}
			b.awaitProblem(b.watch(b.store), BadSetting, setting)
			if _, err := b.store.swap(b.ctx, room, 0, nil, false); codeOf(err) != BadSetting || b.store.Healthy() {
				t.Errorf("a write gave %v", err)
			}
		})
	}
}

func TestASettingThatIsNotGivenStaysAsItIs(t *testing.T) {
	b := newBench(t)
	if c := b.config(eventStream); c.MaxAge != 168*time.Hour || c.MaxBytes != 1<<30 {
		t.Errorf("a new cluster keeps %d bytes of events for %s", c.MaxBytes, c.MaxAge)
	}
	b.open(Options{Retention: 48 * time.Hour, EventRetention: 720 * time.Hour})
	b.open(Options{EventBytes: 4 << 30})
	plain := b.open(Options{})
	if c := b.config(eventStream); c.MaxAge != 720*time.Hour || c.MaxBytes != 4<<30 || plain.Retention() != 48*time.Hour {
		t.Errorf("the cluster keeps %d bytes of events for %s, and closed rooms for %s", c.MaxBytes, c.MaxAge, plain.Retention())
	}
}

func TestOnlyTheTestedVersionOfNATSAndLaterOnesPass(t *testing.T) {
	if tested := fmt.Sprintf("%d.%d.", oldestMajor, oldestMinor); !strings.HasPrefix(server.VERSION, tested) {
		t.Errorf("the tests run NATS %s, and roomd accepts %sx", server.VERSION, tested)
	}
	for version, passes := range map[string]bool{"2.9.10": false, "2.14.9": false, "1.99.0": false, "x": false, "2.15.0": true, "2.100.0-RC.1": true, "3.0.0": true} {
		if err := checkServer(version, maxPayload); (err == nil) != passes || err != nil && !strings.Contains(err.Error(), "version "+version) {
			t.Errorf("version %s gave %v", version, err)
		}
	}
}

func TestSyncIsUnverifiedUnlessNATSSaysSo(t *testing.T) {
	b := newBench(t)
	synced := cluster.Must(embedded.StartSyncedNATS(t.TempDir(), ""))(t)
	t.Cleanup(synced.Close)
	if detail(b.store, SyncUnverified) == "" || !b.store.Healthy() {
		t.Errorf("a stock NATS has the problems %v", b.store.Problems())
	}
	if problems := b.connect(synced.Addr()).Problems(); len(problems) > 0 {
		t.Errorf("a NATS that syncs has the problems %v", problems)
	}
}

// startServer runs a NATS with options of the test's own.
func startServer(t *testing.T, options *server.Options) *server.Server {
	options.Host, options.Port, options.StoreDir = "127.0.0.1", server.RANDOM_PORT, t.TempDir()
	options.JetStream, options.MaxPayload, options.NoSigs, options.NoLog = true, maxPayload, true, true
	s := cluster.Must(server.NewServer(options))(t)
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(testTimeout) {
		t.Fatal("NATS did not start")
	}
	return s
}

func TestAClusteredNATSKeepsThreeCopies(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*testTimeout)
	t.Cleanup(cancel)
	var routes []*url.URL
	for range 3 {
		routes = append(routes, &url.URL{Scheme: "nats-route", Host: cluster.Must(embedded.FreeAddr("127.0.0.1"))(t)})
	}
	node := func(i int) *server.Server {
		port := int(cluster.Must(embedded.Loopback(routes[i].Host))(t).Port())
		return startServer(t, &server.Options{
			ServerName: fmt.Sprint("nats-", i), JetStreamMaxStore: 1 << 40, Routes: routes[:2],
			Cluster: server.ClusterOpts{Name: "roomd", Host: "127.0.0.1", Port: port},
		})
	}
	addrs := []string{node(0).Addr().String(), node(1).Addr().String()}
	b := &bench{T: t, ctx: ctx}
	open := func(replicas int) *Store {
		store := cluster.Must(Open(ctx, Options{Addrs: addrs, Replicas: replicas}))(t)
		t.Cleanup(store.Close)
		return store
	}
	have := func(copies int) func() bool {
		return func() bool {
			return b.config(streamName).Replicas == copies && b.config(eventStream).Replicas == copies && b.config(bundleStream).Replicas == copies
		}
	}

	b.store = open(1)
	b.create(room)
	build := cluster.Must(b.store.PutBundle(ctx, []byte("first")))(t)
	if open(0); !have(1)() {
		t.Fatal("a process with no --replicas changed the number that was chosen")
	}
	// The last release recorded no choice.
	for _, stream := range []string{streamName, eventStream} {
		b.edit(stream, func(c *jetstream.StreamConfig) { delete(c.Metadata, replicasKey) })
	}
	plain := b.watch(open(0))
	b.awaitProblem(plain, FewCopies, "1 of 3 copies")
	node(2)
	b.until("every stream is raised", have(3))
	b.until("the warning goes", func() bool { return detail(plain, FewCopies) == "" })
	if open(1); !have(3)() {
		t.Error("--replicas 1 lowered the copies")
	}
	b.claim(plain, 1)
	b.holds(1, "new")
	b.holdsBundle(plain, build, "first")

	// A first build gets the logs' copies from the start.
	b.must(b.store.js.DeleteStream(ctx, bundleStream))
	build = cluster.Must(b.store.PutBundle(ctx, []byte("second")))(t)
	if config := b.config(bundleStream); config.Replicas != 3 || config.AllowDirect {
		t.Errorf("the builds have %d copies, want 3; a copy that lags may answer: %t", config.Replicas, config.AllowDirect)
	}
	b.holdsBundle(plain, build, "second")

	// So do new streams, and their leaders are spread over the nodes.
	b.until("there are three streams", func() bool { return plain.Raise(ctx, 3) == nil })
	b.until("each node leads one, with all of its copies", func() bool {
		leaders := map[string]bool{}
		for _, stream := range plain.Describe(ctx) {
			if stream.GetCurrentCopies() == 3 {
				leaders[stream.GetLeader()] = true
			}
		}
		plain.SpreadLeaders(ctx)
		return len(leaders) == 3
	})

	// A request that a change of leader leaves unanswered does not wait for its time-out.
	b.until("a request is given up", func() bool {
		_, err := withinTerm(ctx, plain, streamName, func(asking context.Context) (any, error) {
			plain.Describe(ctx)
			if all := plain.placements(); len(all) == 3 && len(all[0].followers) > 0 && plain.handOver(ctx, streamName, all[0].followers[0]) == nil {
				task.Sleep(asking, attemptTimeout)
			}
			return nil, asking.Err()
		})
		return errors.Is(err, errNewLeader)
	})
}

func (b *bench) holdsBundle(store *Store, id, want string) {
	b.Helper()
	if got, err := store.Bundle(b.ctx, id); string(got) != want {
		b.Errorf("build %s is %q, with error %v, want %q", id, got, err, want)
	}
}
