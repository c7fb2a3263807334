package presence

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/task"
)

// maxLoginDoublings takes the time for a login from 2 s to 32 s.
const maxLoginDoublings = 4

// login holds the token that etcd returns for a password, and puts it on each call.
//
// A login costs etcd a bcrypt check and a raft write. etcd's own client makes
// one for each stream, and so for each renewal of a lease. This makes one at a
// time, only when the token has stopped working, and under no caller's deadline:
// an attempt that is given up has cost etcd as much as one that succeeds.
type login struct {
	secret secure.Login
	etcd   *clientv3.Client

	mu       sync.Mutex
	token    string    // empty while etcd asks for no login
	worked   time.Time // when etcd last gave or took the token
	attempt  *attempt  // the one under way, if any
	failures int       // attempts in a row
}

type attempt struct {
	done chan struct{}
	err  error
}

func (l *login) authenticate(ctx context.Context) (token string, _ error) {
	user, password := l.secret.Reveal()
	resp, err := l.etcd.Authenticate(ctx, user, password)
	if err != nil {
		return "", err
	}
	return resp.Token, nil
}

// first logs in, and reports whether etcd asks for that.
func (l *login) first(ctx context.Context) (asked bool, _ error) {
	token, err := l.authenticate(ctx)
	if errors.Is(err, rpctypes.ErrAuthNotEnabled) {
		err = nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.token, l.worked = token, time.Now()
	return token != "", err
}

func (l *login) again(a *attempt, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(l.etcd.Ctx(), timeout)
	defer cancel()
	token, err := l.authenticate(ctx)
	if !errors.Is(err, rpctypes.ErrAuthNotEnabled) {
		a.err = err
	}
	if errors.Is(err, rpctypes.ErrAuthFailed) {
		close(a.done)
		task.Sleep(ctx, timeout) // each check of a wrong password costs as much as a login
	} else {
		defer close(a.done)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.attempt, l.failures = nil, l.failures+1; a.err == nil {
		l.token, l.worked, l.failures = token, time.Now(), 0
	}
}

func (l *login) sign(ctx context.Context) (_ context.Context, token string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.token == "" {
		return ctx, ""
	}
	return metadata.AppendToOutgoingContext(ctx, rpctypes.TokenFieldNameGRPC, l.token), l.token
}

// note takes the outcome of a call that carried a token, and logs in again if
// that is due. It returns the attempt under way, if there is one.
func (l *login) note(token string, err error) *attempt {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case token != l.token:
	case err == nil:
		l.worked = time.Now()
	// A token holds an index in etcd's raft log. An etcd that was restored to an
	// earlier index does not refuse the token, but waits to reach that index.
	case l.attempt == nil && (refused(token, err) || time.Since(l.worked) > leaseTTL):
		l.attempt = &attempt{done: make(chan struct{})}
		go l.again(l.attempt, callTimeout<<min(l.failures, maxLoginDoublings))
	}
	return l.attempt
}

// refused reports whether etcd did nothing for want of a good token.
func refused(token string, err error) bool {
	err = rpctypes.Error(err)
	return errors.Is(err, rpctypes.ErrInvalidAuthToken) || errors.Is(err, rpctypes.ErrAuthOldRevision) || errors.Is(err, rpctypes.ErrUserEmpty) ||
		token == "" && errors.Is(err, rpctypes.ErrPermissionDenied) // it took the client's certificate for the user
}

// call makes a refused call once more, after a login.
func (l *login) call(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	if method == etcdserverpb.Auth_Authenticate_FullMethodName {
		return invoke(ctx, method, req, reply, cc, opts...)
	}
	signed, token := l.sign(ctx)
	err := invoke(signed, method, req, reply, cc, opts...)
	a := l.note(token, err)
	if !refused(token, err) {
		return err
	}
	if a != nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-a.done:
		}
		if errors.Is(a.err, rpctypes.ErrAuthFailed) {
			return a.err
		}
	}
	signed, _ = l.sign(ctx)
	return invoke(signed, method, req, reply, cc, opts...)
}

// stream leaves a refused stream to its caller. A lease is renewed again soon,
// and a cache whose watch has ended reads everything again.
func (l *login) stream(ctx context.Context, desc *grpc.StreamDesc, cc *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	ctx, token := l.sign(ctx)
	stream, err := open(ctx, desc, cc, method, opts...)
	if err != nil {
		return nil, err
	}
	return notedStream{stream, l, token}, nil
}

type notedStream struct {
	grpc.ClientStream
	login *login
	token string
}

func (s notedStream) RecvMsg(m any) error {
	err := s.ClientStream.RecvMsg(m)
	s.login.note(s.token, err)
	return err
}
