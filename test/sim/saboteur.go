package sim

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/probe"
	"github.com/roomd-dev/roomd/test/promises"
)

// sabotage has a new player spoil a join, and then commands and inputs until it is
// kicked. It stops at the first error or recovery. Its own seat is not held to the promises.
func (w *world) sabotage(roomID string) {
	w.saboteurs++
	p := w.newPlayer(roomID, fmt.Sprint("saboteur-", w.saboteurs), new(promises.History))
	spoil := func() probe.Spoil { return probe.Spoil{How: pick(w.random, probe.Refuse, probe.Panic, probe.Overflow)} }
	p.self.spawn(func() {
		p.hello.Payload = w.encode(probe.Payload{Spoil: new(spoil())})
		p.connect(pick(w.random, w.routers...))
		if _, err := p.conn.read(pingAfter); apierr.Is(err, apierr.Refused) {
			w.history.Spoiled()
		}
		p.conn.Close()

		p.hello.Payload = nil
		p.connect(pick(w.random, w.routers...))
		defer p.conn.Close()
		for seq := uint64(1); ; {
			data, err := p.conn.read(pingAfter)
			resp := new(roomdv1.PlayResponse)
			if err != nil || proto.Unmarshal(data, resp) != nil || resp.GetRecovering() != nil {
				return
			}
			if result := resp.GetResult(); result != nil && result.GetRejection() == "" {
				w.must(errors.New("contained: a command that failed was not rejected"))
			} else if result != nil {
				w.history.Spoiled()
			} else if resp.GetEntered() == nil {
				continue
			}
			if w.random.IntN(3) == 0 {
				input := &roomdv1.Input{Seq: uint32(seq), Name: probe.SpoilName}
				_ = p.conn.Send(&roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Input{Input: input}})
			}
			command := &roomdv1.Command{Seq: seq, Name: probe.NameOf(probe.Spoil{}), Body: w.encode(spoil())}
			_ = p.conn.Send(&roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Command{Command: command}})
			seq++
		}
	})
}
