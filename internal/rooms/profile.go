package rooms

import (
	"crypto/sha256"
	"fmt"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/request"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

var errNoProfile = apierr.New(apierr.Refused, "the game could not look this player up, since its backend did not answer: try again later")

// holdJoin keeps an applicant's place while a backend is called. Nothing is stored: after a
// failover the join begins again, and calls under the same id.
func (r *Room) holdJoin(a *applicant, call *roomdv1.Request) {
	if a.join.GetHeld() || roomtype.PlayerRun(r.declared()) {
		r.turnAway(a, apierr.New(apierr.Refused, "the game held a join that it may not"))
		return
	}
	session := sha256.Sum256([]byte(a.join.GetActor() + "\x00" + a.session.id))
	ask := &clusterpb.Ask{Id: fmt.Sprintf("%s/j%x", r.spec.GetId(), session[:12]), Request: call, MadeUs: r.now.UnixMicro()}
	a.work, a.lookup = nil, r.startErrand(ask, r.clock.reading+request.ProfileTimeout(call), func(reply *roomdv1.Reply) {
		r.requests.unreported = append(r.requests.unreported, Replied{request.Call, call.GetName(), reply.GetError()})
		switch failure := reply.GetError(); {
		case failure.GetCode() == apierr.Refused:
			r.turnAway(a, apierr.New(apierr.Refused, "%s", limits.CutReason(failure.GetMessage())))
		case failure != nil:
			r.turnAway(a, errNoProfile)
		default:
			a.join.Held, a.join.Profile = true, reply.GetAnswer()
			r.askGame(a)
		}
	})
	r.recount(a.join.GetActor())
}
