package cluster

import (
	"context"
	"math"
	"sync"
	"time"

	"google.golang.org/grpc"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const ownNonce = math.MaxInt64

// withPings makes each bare play stream ping every second, as the protocol
// asks. The test sees neither the pings nor their answers.
func withPings() grpc.DialOption {
	return grpc.WithChainStreamInterceptor(func(
		ctx context.Context, desc *grpc.StreamDesc, cc *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		stream, err := open(ctx, desc, cc, method, opts...)
		if err != nil || method != roomdv1.PlayService_Play_FullMethodName {
			return stream, err
		}
		return &pinging{ClientStream: stream}, nil
	})
}

type pinging struct {
	grpc.ClientStream
	startPings sync.Once
	sending    sync.Mutex
	closed     bool
}

func (s *pinging) SendMsg(m any) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	s.startPings.Do(func() { time.AfterFunc(time.Second, s.ping) })
	return s.ClientStream.SendMsg(m)
}

func (s *pinging) CloseSend() error {
	s.sending.Lock()
	defer s.sending.Unlock()
	s.closed = true
	return s.ClientStream.CloseSend()
}

func (s *pinging) ping() {
	s.sending.Lock()
	defer s.sending.Unlock()
	ping := &roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Ping{Ping: &roomdv1.Ping{Nonce: ownNonce}}}
	if !s.closed && s.ClientStream.SendMsg(ping) == nil {
		time.AfterFunc(time.Second, s.ping)
	}
}

func (s *pinging) RecvMsg(m any) error {
	for {
		err := s.ClientStream.RecvMsg(m)
		if resp, _ := m.(*roomdv1.PlayResponse); err != nil || resp.GetPong().GetNonce() != ownNonce {
			return err
		}
	}
}
