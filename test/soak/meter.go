package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/test/cluster"
)

// The gauges of the stores.
const (
	etcdKeys    = "etcd keys"
	roomRecords = "etcd room records"
	logBytes    = "JetStream log bytes"
	eventBytes  = "JetStream event bytes"
	logSubjects = "JetStream log subjects"
	consumers   = "JetStream consumers"
)

// processGauges are read from each router and host. The heap's allowance is for
// maps that have grown, pooled buffers, and a router's last 1,000 moves.
var processGauges = []struct {
	metric string
	reading
}{
	{"go_goroutines", reading{name: "goroutines", mayKeep: 3, noise: 30}},
	{"process_open_fds", reading{name: "open files", mayKeep: 3, noise: 30}},
	{"go_gc_heap_live_bytes", reading{name: "live heap bytes", mayKeep: 2 << 20, noise: 2 << 20}},
}

// meter takes samples.
type meter struct {
	// mu is held while a host restarts, and guards the cluster's list of hosts.
	mu      sync.Mutex
	cluster *cluster.Cluster
	etcd    *clientv3.Client
	nats    *nats.Conn
}

func newMeter(c *cluster.Cluster) (m *meter, err error) {
	m = &meter{cluster: c}
	if m.nats, err = nats.Connect(c.NATS.Addr()); err != nil {
		return nil, err
	}
	if m.etcd, err = clientv3.New(clientv3.Config{Endpoints: []string{c.Etcd.Addr()}}); err != nil {
		m.nats.Close()
		return nil, err
	}
	return m, nil
}

func (m *meter) close() {
	m.nats.Close()
	_ = m.etcd.Close()
}

func (m *meter) sample(ctx context.Context) (s sample, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, cluster.Timeout)
	defer cancel()
	c := m.cluster
	for _, p := range []*cluster.Process{c.Routers[0], c.Routers[1], c.Host(steadyHost), c.Host(restartedHost)} {
		readings, err := scrape(ctx, p)
		if err != nil {
			return nil, fmt.Errorf("read the metrics of %s: %w", p.Name, err)
		}
		s = append(s, readings...)
	}
	for _, keys := range [][2]string{{etcdKeys, ""}, {roomRecords, "/roomd/rooms/"}} {
		resp, err := m.etcd.Get(ctx, keys[1], clientv3.WithPrefix(), clientv3.WithCountOnly())
		if err != nil {
			return nil, fmt.Errorf("count %s: %w", keys[0], err)
		}
		s = append(s, reading{name: keys[0], value: resp.Count, noise: 20})
	}
	js, err := jetstream.New(m.nats)
	if err != nil {
		return nil, err
	}
	var states [2]jetstream.StreamState
	for i, name := range []string{"ROOMD_ROOMS", "ROOMD_EVENTS"} {
		stream, err := js.Stream(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("measure %s: %w", name, err)
		}
		states[i] = stream.CachedInfo().State
	}
	logs, published := states[0], states[1]
	return append(s,
		reading{name: logBytes, value: int64(logs.Bytes), noise: 32 << 10},
		reading{name: eventBytes, value: int64(published.Bytes), noise: 32 << 10},
		reading{name: logSubjects, value: int64(logs.NumSubjects), noise: 10},
		reading{name: consumers, value: int64(logs.Consumers + published.Consumers), noise: 2},
	), nil
}

func scrape(ctx context.Context, p *cluster.Process) (readings []reading, _ error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.HTTP+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept-Encoding", "identity") // a compressor is a megabyte of the heap under test
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, err
	}
	for _, gauge := range processGauges {
		_, rest, _ := strings.Cut(string(page), "\n"+gauge.metric+" ")
		number, _, _ := strings.Cut(rest, "\n")
		value, err := strconv.ParseFloat(number, 64)
		if err != nil {
			return nil, fmt.Errorf("find %s: %w", gauge.metric, err)
		}
		gauge.name, gauge.value = p.Name+" "+gauge.name, int64(value)
		readings = append(readings, gauge.reading)
	}
	return readings, nil
}
