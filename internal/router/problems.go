package router

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/drain"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	inspectEtcdEvery = time.Second
	stateMissing     = "state_missing"
	halfRestored     = "half_restored"
)

// problemCodes is all that storeProblems can list, by store.
var problemCodes = map[string][]string{
	"etcd": {presence.Unreachable, presence.DiskFull, presence.UntestedVersion, halfRestored},
	"nats": append([]string{stateMissing}, snapshot.Codes...),
}

func listed(problems []*roomdv1.StoreProblem, store, code string) bool {
	return slices.ContainsFunc(problems, func(p *roomdv1.StoreProblem) bool { return p.GetStore() == store && p.GetCode() == code })
}

// storeProblems lists what is wrong with the stores, as this router finds them.
func (r *Router) storeProblems() (problems []*roomdv1.StoreProblem) {
	if found := r.etcdProblems.Load(); found != nil {
		problems = slices.Clone(*found)
	}
	// A full etcd grants no lease, but it does answer.
	if !r.session.Connected() && !listed(problems, "etcd", presence.DiskFull) {
		problems = append(problems, &roomdv1.StoreProblem{Store: "etcd", Code: presence.Unreachable, Detail: "etcd does not answer", Failing: true})
	}
	problems = append(problems, r.logs.Problems()...)
	for _, host := range r.fleet() {
		for _, p := range host.Status.GetStoreProblems() {
			// Only a writer finds the store full, and each process may be on another node of NATS.
			shared := p.GetCode() == snapshot.DiskFull || !p.GetFailing()
			if shared && host.Contact == drain.Up && !listed(problems, p.GetStore(), p.GetCode()) {
				problems = append(problems, p)
			}
		}
	}
	if waiting, _ := r.cache.Rooms(func(room *presence.Room) bool { return room.Record.GetDetail() == drain.StateMissing }); len(waiting) > 0 {
		problems = append(problems, &roomdv1.StoreProblem{Store: "nats", Code: stateMissing, Detail: fmt.Sprintf(
			"rooms wait for stored state that NATS does not have (%d): restore it, or give them up with `roomd rooms close ID`", len(waiting))})
	}
	return problems
}

// watchEtcd keeps etcdProblems current, and logs each change.
func (r *Router) watchEtcd(ctx context.Context, store *presence.Store) {
	var known []*roomdv1.StoreProblem
	for ok := true; ok; ok = task.Sleep(ctx, inspectEtcdEvery) {
		found, err := store.Inspect(ctx)
		if err != nil {
			r.etcdProblems.Store(nil) // the lease shows that etcd is out
			continue
		}
		if r.cache.Restoring() {
			found = append(found, &roomdv1.StoreProblem{Store: "etcd", Code: halfRestored, Detail: presence.ErrRestoring.Error()})
		}
		for _, p := range found {
			log := r.cfg.Log.Warn
			if p.GetFailing() {
				log = r.cfg.Log.Error
			}
			if !listed(known, "etcd", p.GetCode()) {
				log(p.GetDetail(), "store", "etcd", "code", p.GetCode())
			}
		}
		for _, p := range known {
			if !listed(found, "etcd", p.GetCode()) {
				r.cfg.Log.Info("a problem with etcd is over", "code", p.GetCode())
			}
		}
		known = found
		r.etcdProblems.Store(&found)
	}
}
