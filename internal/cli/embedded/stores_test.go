package embedded_test

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/cli/embedded/storetest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func etcdClient(t *testing.T, addr string) *clientv3.Client {
	client := must(clientv3.New(clientv3.Config{Endpoints: []string{addr}, Logger: zap.NewNop()}))
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestEtcdKeepsItsDataOnAnotherPort(t *testing.T) {
	ctx, dir := bounded(t), t.TempDir()
	first := must(embedded.StartEtcd(dir, ""))
	must(etcdClient(t, first.Addr()).Put(ctx, "k", "v"))
	first.Close()
	first.Close()

	second := must(embedded.StartEtcd(dir, "localhost:0"))
	defer second.Close()
	client := etcdClient(t, second.Addr())
	if got := must(client.Get(ctx, "k")); len(got.Kvs) != 1 || string(got.Kvs[0].Value) != "v" {
		t.Errorf("after a restart, k = %v", got.Kvs)
	}
	if lease := must(client.Grant(ctx, 2)); lease.TTL != 2 {
		t.Errorf("a lease of 2 s was raised to %d s", lease.TTL)
	}
}

func TestAWatchOutlivesAnEtcdOutage(t *testing.T) {
	ctx, etcd := bounded(t), storetest.Etcd(t)
	client := etcdClient(t, etcd.Addr())
	watch := client.Watch(ctx, "k", clientv3.WithCreatedNotify())
	<-watch
	etcd.Stop()
	if conn, err := net.Dial("tcp", etcd.Addr()); err == nil {
		_ = conn.Close()
		t.Fatal("a stopped etcd accepts connections")
	}
	etcd.Start()
	must(etcdClient(t, etcd.Addr()).Put(ctx, "k", "v"))
	if got := <-watch; len(got.Events) != 1 {
		t.Errorf("the watch gave %+v, want the put", got)
	}
}

func TestNATSKeepsALargeMessageAcrossAnOutage(t *testing.T) {
	ctx, store := bounded(t), storetest.NATS(t)
	connect := func() jetstream.JetStream {
		conn := must(nats.Connect(store.Addr(), nats.NoReconnect()))
		t.Cleanup(conn.Close)
		if conn.MaxPayload() != 8<<20 {
			t.Errorf("max_payload is %d", conn.MaxPayload())
		}
		return must(jetstream.New(conn))
	}
	js := connect()
	must(js.CreateStream(ctx, jetstream.StreamConfig{Name: "S", Subjects: []string{"s"}}))
	must(js.Publish(ctx, "s", make([]byte, 5<<20)))
	store.Stop()
	store.Start()
	if got := must(must(connect().Stream(ctx, "S")).GetLastMsgForSubject(ctx, "s")); len(got.Data) != 5<<20 {
		t.Errorf("read %d bytes back", len(got.Data))
	}
}

func TestAStoreSaysWhyItCannotListen(t *testing.T) {
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	for addr, want := range map[string]string{taken.Addr().String(): "bind", "127.0.0.1": "not a loopback address with a port"} {
		if _, err := embedded.StartEtcd(t.TempDir(), addr); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("etcd on %s: %v, want %q", addr, err, want)
		}
		if _, err := embedded.StartNATS(t.TempDir(), addr); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("NATS on %s: %v, want %q", addr, err, want)
		}
	}
}

func TestOnlyLoopbackAddressesPass(t *testing.T) {
	for addr, want := range map[string]bool{
		"": true, "localhost:1": true, "127.0.0.2:0": true, "[::1]:7400": true,
		":7400": false, "0.0.0.0:7400": false, "[::]:7400": false, "192.0.2.1:1": false, "example.test:1": false, "127.0.0.1:70000": false,
	} {
		if _, err := embedded.Loopback(addr); (err == nil) != want {
			t.Errorf("Loopback(%q): %v", addr, err)
		}
	}
}
