package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/roomd-dev/roomd/internal/base/auth"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/promises"
)

// run is a fleet, with its bots, watchers and faults.
type run struct {
	*fleet
	history *promises.History
	log     *slog.Logger
	// life ends with the run, or at its first failure.
	life    context.Context
	fail    func(error) // ignores nil
	routers []*grpc.ClientConn
	backend *client.Client
	// asking is set while rooms are to make requests, and newest has each driver's newest room.
	asking atomic.Bool
	newest sync.Map

	inOvertime atomic.Bool
	streams    streams
	tickets    tickets
}

// execute is a whole run, and returns what happened in it. It leaves logs and data in dir, and no process.
func execute(ctx context.Context, s site, dir string, seed uint64, duration time.Duration) (did totals, err error) {
	life, end := context.WithCancelCause(ctx)
	defer end(nil)
	r := &run{history: new(promises.History), life: life, fail: func(err error) {
		if err != nil {
			end(err)
		}
	}}
	r.fleet, err = startFleet(life, s, dir, r.fail)
	defer func() { err = errors.Join(err, r.close()) }()
	if err != nil {
		return did, err
	}
	log, err := r.fleet.log("run")
	if err != nil {
		return did, err
	}
	r.log = slog.New(slog.NewTextHandler(log, nil))
	slog.SetDefault(r.log) // where master clients log
	hangUp, err := r.dial()
	defer hangUp()
	if err != nil {
		return did, err
	}

	var workers sync.WaitGroup
	err = r.stages(&workers, seed, duration)
	if life.Err() != nil {
		err = context.Cause(life)
	}
	end(nil)
	workers.Wait()
	did = r.totals()
	return did, errors.Join(err, r.history.Check(promises.Totals{}), r.checkTickets(), did.enoughFor(duration))
}

// prepare waits for the fleet, and gives it all that the bots need.
func (r *run) prepare(workers *sync.WaitGroup) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(r.ownIP, "0"))
	if err != nil {
		return err
	}
	studio := &httptest.Server{Listener: listener, Config: &http.Server{Handler: r, ReadHeaderTimeout: cluster.Timeout}}
	studio.Start()
	workers.Go(func() { <-r.life.Done(); studio.Close() })
	for _, step := range []func() error{
		r.declare, r.allReady,
		func() error { return r.raise(firstStreams) },
		func() error { return r.deploy(0) },
		func() error { return r.addBackend(studio.URL) },
		r.createQueue,
	} {
		if err := r.await("start", step); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) stages(workers *sync.WaitGroup, seed uint64, duration time.Duration) error {
	if err := r.prepare(workers); err != nil {
		return err
	}
	r.asking.Store(true)
	r.watch(workers)
	var drivers []*roomDriver
	for i, declared := range kinds() {
		t := newRoomDriver(r, declared, rand.New(rand.NewPCG(seed, uint64(i)+1)))
		drivers = append(drivers, t)
		workers.Go(t.keepPlaying)
	}
	closeQueue := r.keepQueueing(workers)
	each := func(check func(*roomDriver) error) func() error {
		return func() (err error) {
			for _, t := range drivers {
				err = errors.Join(err, check(t))
			}
			return err
		}
	}
	if err := r.await("start", each((*roomDriver).playing)); err != nil {
		return err
	}

	if r.injectFaults(seed, duration, func() error { return r.totals().enoughFor(duration) }); r.life.Err() != nil {
		return context.Cause(r.life)
	}
	r.asking.Store(false)
	r.history.Healed()
	r.tickets.makeDue()
	r.log.Info("healed")
	for _, t := range drivers {
		t.keepOpen.Store(true)
	}
	settled := func() error {
		if !r.history.Settled() {
			return errors.New("rooms, sessions or requests are stuck")
		}
		return r.checkTickets()
	}
	if err := r.site.whole(r.life); err != nil {
		return fmt.Errorf("self-healing: %w", err)
	}
	if err := r.await("self-healing", r.allReady); err != nil {
		return err
	}
	if err := r.await("self-healing", settled); err != nil {
		return err
	}
	if err := r.await("self-healing", r.rolledOut); err != nil {
		return err
	}
	r.log.Info("settled")
	for _, t := range drivers {
		close(t.lastRound)
	}
	if err := r.await("self-healing", closeQueue); err != nil {
		return err
	}
	if err := r.await("self-healing", each((*roomDriver).finished)); err != nil {
		return err
	}
	return r.await("self-healing", settled)
}

// await waits for check to pass, for as long as cluster.Timeout.
func (r *run) await(stage string, check func() error) error {
	ctx, cancel := context.WithTimeout(r.life, cluster.Timeout)
	defer cancel()
	for {
		err := check()
		if err == nil {
			return nil
		}
		if !pause(ctx, 200*time.Millisecond) {
			return fmt.Errorf("%s: after %s: %w", stage, cluster.Timeout, err)
		}
	}
}

func (r *run) declare() error {
	return r.callOperator(r.life, func(ctx context.Context, operator roomdv1.OperatorServiceClient) error {
		_, err := operator.ApplyRoomTypes(ctx, &roomdv1.ApplyRoomTypesRequest{Types: append(append(kinds(), farKinds()...), matchKind())})
		return err
	})
}

// allReady is nil if every router finds every host and server ready. It withdraws
// the run's own drains, which a fault may have kept it from doing in time, and no others.
func (r *run) allReady() error {
	ctx, cancel := context.WithTimeout(auth.WithToken(r.life, r.token(auth.Operator, "chaos")), callTimeout)
	defer cancel()
	for i, conn := range r.routers {
		router := r.all(routerNode)[i].name
		listed, err := roomdv1.NewOperatorServiceClient(conn).ListHosts(ctx, &roomdv1.ListHostsRequest{})
		if err != nil {
			return fmt.Errorf("%s: %w", router, err)
		}
		for _, n := range r.all(hostNode, serverNode) {
			at := slices.IndexFunc(listed.GetHosts(), func(h *roomdv1.Host) bool { return h.GetName() == n.name })
			if at < 0 {
				return fmt.Errorf("%s does not list %s", router, n.name)
			}
			if state := listed.GetHosts()[at].GetState(); state != roomdv1.HostState_HOST_STATE_READY {
				return errors.Join(fmt.Errorf("%s has %s as %s", router, n.name, state), r.undrain(r.life, n.name))
			}
		}
	}
	return nil
}
