package seats

import (
	"context"
	"crypto/rand"
	"testing"

	"google.golang.org/grpc"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// bareSession implements the play protocol with no SDK, so that the test decides
// when it connects, reads and resumes.
type bareSession struct {
	t               *testing.T
	ctx             context.Context
	room, id        string
	attempts, epoch uint32
}

func newBareSession(ctx context.Context, t *testing.T, roomID, actor string) *bareSession {
	t.Helper()
	return &bareSession{t: t, ctx: auth.WithToken(ctx, cluster.Must(shared.PlayerToken(actor))(t)), room: roomID, id: rand.Text()}
}

// bareStream is one connection of a bareSession.
type bareStream struct {
	roomdv1.PlayService_PlayClient
	t     *testing.T
	close context.CancelFunc
}

// sendHello opens a stream and sends Hello.
func (s *bareSession) sendHello(conn *grpc.ClientConn) bareStream {
	s.t.Helper()
	ctx, cancel := context.WithCancel(s.ctx)
	stream := bareStream{cluster.Must(roomdv1.NewPlayServiceClient(conn).Play(ctx))(s.t), s.t, cancel}
	s.attempts++
	cluster.Check(s.t, stream.Send(&roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Hello{Hello: &roomdv1.Hello{
		ProtocolVersion: limits.ProtocolVersion, Target: &roomdv1.Hello_RoomId{RoomId: s.room},
		Session: s.id, Attempt: s.attempts, Resume: s.epoch > 0, Epoch: s.epoch,
	}}}))
	return stream
}

// enter joins, or after that resumes.
func (s *bareSession) enter(conn *grpc.ClientConn) (bareStream, *roomdv1.Entered) {
	s.t.Helper()
	stream := s.sendHello(conn)
	entered := until(stream, (*roomdv1.PlayResponse).GetEntered)
	if resumed := entered.GetCause() != roomdv1.EntryCause_ENTRY_CAUSE_JOINED; resumed != (s.epoch > 0) {
		s.t.Fatalf("connection %d entered with the cause %s", s.attempts, entered.GetCause())
	}
	s.epoch = entered.GetEpoch()
	return stream, entered
}

// until skips to the next frame of one kind.
func until[F any](s bareStream, kind func(*roomdv1.PlayResponse) *F) *F {
	s.t.Helper()
	for {
		resp, err := s.Recv()
		frame := kind(resp)
		if frame != nil {
			return frame
		}
		if err != nil || resp.GetEnded() != nil {
			s.t.Fatalf("wait for %T: got %v, %v", frame, resp, err)
		}
	}
}

// end reads to the end of the stream, and returns its error.
func (s bareStream) end() error {
	for {
		if _, err := s.Recv(); err != nil {
			return err
		}
	}
}

// count sends a Count as command n. What became of it shows in the room.
func (s bareStream) count(n uint64) {
	s.t.Helper()
	_ = s.Send(&roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Command{Command: &roomdv1.Command{
		Seq: n, Name: probe.NameOf(probe.Count{}), Body: cluster.Must(room.NewBody(probe.Count{N: n}))(s.t),
	}}})
}

// checkLedger sends command n, and checks that it is the nth that was applied.
func (s bareStream) checkLedger(n uint64) {
	s.t.Helper()
	s.count(n)
	result := until(s, (*roomdv1.PlayResponse).GetResult)
	for result.GetSeq() < n {
		result = until(s, (*roomdv1.PlayResponse).GetResult)
	}
	var got probe.Ledger
	cluster.Check(s.t, room.Body(result.GetAnswer()).Decode(&got))
	if got != (probe.Ledger{Applied: n, Last: n}) {
		s.t.Fatalf("after %d commands the ledger is %+v", n, got)
	}
}
