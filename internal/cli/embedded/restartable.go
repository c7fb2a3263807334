package embedded

import "sync"

// Restartable is a store that can be stopped and started again, with the same
// data and address, to stage an outage.
type Restartable struct {
	dir, addr string
	start     func(dir, addr string) (stop func(), err error)

	mu   sync.Mutex
	stop func() // nil while stopped
}

// RestartableEtcd starts an etcd in dir. The guard may be nil.
func RestartableEtcd(dir string, guard *Guard) (*Restartable, error) {
	return newRestartable(dir, func(dir, addr string) (func(), error) {
		etcd, err := startEtcd(dir, addr, guard)
		if err != nil {
			return nil, err
		}
		return etcd.Close, nil
	})
}

// RestartableNATS starts a NATS in dir. The guard may be nil.
func RestartableNATS(dir string, guard *Guard) (*Restartable, error) {
	return newRestartable(dir, func(dir, addr string) (func(), error) {
		nats, err := startNATS(dir, addr, guard, false)
		if err != nil {
			return nil, err
		}
		return nats.Close, nil
	})
}

func newRestartable(dir string, start func(dir, addr string) (func(), error)) (*Restartable, error) {
	addr, err := FreeAddr("127.0.0.1")
	if err != nil {
		return nil, err
	}
	r := &Restartable{dir: dir, addr: addr, start: start}
	if err := r.Start(); err != nil {
		return nil, err
	}
	return r, nil
}

// Addr is the host:port that clients dial.
func (r *Restartable) Addr() string { return r.addr }

// Dir is the folder that holds its data.
func (r *Restartable) Dir() string { return r.dir }

// Start starts the store, unless it is running.
func (r *Restartable) Start() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stop == nil {
		r.stop, err = r.start(r.dir, r.addr)
	}
	return err
}

// Stop stops the store, if it is running.
func (r *Restartable) Stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stop != nil {
		r.stop()
		r.stop = nil
		awaitRelease(r.addr)
	}
}
