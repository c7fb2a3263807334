package client

import (
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// assembly is a large frame that is arriving in parts on one connection.
type assembly struct {
	data []byte
	next uint32
}

// add takes a part, and returns the frame if that completes it.
func (a *assembly) add(part *roomdv1.Part) (*roomdv1.PlayResponse, *Error) {
	if part.GetIndex() == 0 {
		*a = assembly{} // the router may give up a frame for a newer one
	}
	if part.GetIndex() != a.next || len(a.data)+len(part.GetData()) > limits.Response {
		return nil, refusal(ErrUnavailable, "part %d of a frame is out of order, or takes it past %d bytes", part.GetIndex(), limits.Response)
	}
	a.data = append(a.data, part.GetData()...)
	if a.next++; a.next < part.GetCount() {
		return nil, nil
	}
	frame, data := new(roomdv1.PlayResponse), a.data
	*a = assembly{}
	if err := proto.Unmarshal(data, frame); err != nil {
		return nil, refusal(ErrUnavailable, "a frame that came in parts does not decode: %v", err)
	}
	return frame, nil
}
