package selfhost

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (r *rig) awaitPhase(want roomdv1.Phase) {
	r.t.Helper()
	cluster.Await(r.t, func() error {
		resp, err := r.Rooms.GetRoom(r.t.Context(), &roomdv1.GetRoomRequest{Id: r.room})
		if room := resp.GetRoom(); err == nil && (room.GetPhase() != want || (room.GetDetail() == "") != (want == roomdv1.Phase_PHASE_RUNNING)) {
			err = fmt.Errorf("the room is %v (%q), want %v", room.GetPhase(), room.GetDetail(), want)
		}
		return err
	})
}

// checkPause holds the room's one move between the least that the fault must cost and the time since it began.
func (r *rig) checkPause(least time.Duration, began time.Time) {
	r.t.Helper()
	var moves []*roomdv1.Move
	cluster.Await(r.t, func() error {
		resp, err := r.Operator.ListMoves(r.t.Context(), &roomdv1.ListMovesRequest{RoomId: r.room})
		if moves = resp.GetMoves(); err == nil && len(moves) != 1 {
			err = fmt.Errorf("the moves are %v, want one", moves)
		}
		return err
	})
	pause, most := moves[0].GetPause().AsDuration(), time.Since(began)
	r.t.Logf("the pause is %s, of the %s since the last play", pause, most)
	if pause < least || pause > most || !moves[0].GetFailover() {
		r.t.Errorf("the move is %v, want a failover with a pause from %s to %s", moves[0], least, most)
	}
	r.Routers[0].AwaitAnswer(r.t, "/metrics", http.StatusOK, `roomd_cluster_move_pause_seconds_count{cause="failover"} 1`)
	r.Routers[0].AwaitAnswer(r.t, "/metrics", http.StatusOK, `roomd_cluster_move_pause_seconds_bucket{cause="failover",le="0.5"} 0`)
}

// playOnce returns a time after which the room has still answered.
func playOnce(p *probe.Player) time.Time {
	now := time.Now()
	p.Do(probe.Scratch{})
	return now
}

func (suite) TestThePauseOfAKilledAuthorityIncludesItsGrace(t *testing.T) {
	forEachKind(t, small, func(t *testing.T, r *rig) {
		first, ann := r.play(shortGrace)
		r.addAuthority("second")
		began := playOnce(ann)
		first.Kill()
		ann.AwaitResume(client.CauseFailover)
		r.checkPause(time.Second, began)
	})
}

func (suite) TestThePauseOfAFrozenAuthorityBeginsWithItsSilence(t *testing.T) {
	r := start(t, server, small)
	first, ann := r.play(shortGrace)
	r.addAuthority("second")
	began := playOnce(ann)
	first.MustFreeze(t)
	ann.AwaitResume(client.CauseFailover)
	// Its router waits about 2 s before the grace begins.
	r.checkPause(2*time.Second, began)
}

func (suite) TestARoomIsRecoveringWhileItsAuthorityIsAway(t *testing.T) {
	forEachKind(t, small, func(t *testing.T, r *rig) {
		first, ann := r.play(probe.AuthorityGrace(time.Minute), probe.Grace(time.Minute))
		first.MustFreeze(t)
		ann.AwaitAuthorityGrace()
		r.awaitPhase(roomdv1.Phase_PHASE_RECOVERING)
		r.Routers[0].AwaitAnswer(t, "/metrics", http.StatusOK, `roomd_cluster_rooms{phase="recovering"} 1`)
		cluster.Check(t, first.Thaw())
		r.awaitPhase(roomdv1.Phase_PHASE_RUNNING)
	})
}
