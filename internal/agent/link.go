package agent

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/roomd-dev/roomd/internal/apierr"
	"github.com/roomd-dev/roomd/internal/auth"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/link"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

type linkService struct {
	clusterpb.UnimplementedLinkServiceServer
	*Agent
}

func (a *Agent) newServer() *grpc.Server {
	server := grpc.NewServer(
		grpc.StaticStreamWindowSize(link.Window),
		grpc.StaticConnWindowSize(link.Window),
		grpc.MaxRecvMsgSize(link.MaxMessage),
	)
	clusterpb.RegisterLinkServiceServer(server, linkService{Agent: a})
	return server
}

// routerLink is the host's end of a link.
type routerLink struct {
	id    uint64
	queue *link.Queue[downstream]
	cut   context.CancelCauseFunc
}

// downstream is one thing for a router.
type downstream struct {
	delivery *clusterpb.Delivery
	report   *clusterpb.Report
	status   bool
}

func (l *routerLink) push(item downstream, size int) {
	if !l.queue.Push(item, size) {
		l.cut(link.ErrOverflow)
	}
}

func (s linkService) authorize(ctx context.Context) error {
	claims, err := s.cfg.Key.Verify(auth.Bearer(ctx))
	switch {
	case err != nil:
		return err
	case claims.Scope != auth.Link:
		return apierr.New(apierr.Forbidden, "only routers may call a host")
	case !slices.Contains(metadata.ValueFromIncomingContext(ctx, link.IncarnationHeader), s.incarnation()):
		return apierr.New(apierr.NotFound, "another incarnation listens here")
	}
	return nil
}

func (s linkService) Probe(ctx context.Context, req *clusterpb.ProbeRequest) (*roomdv1.Progress, error) {
	if err := s.authorize(ctx); err != nil {
		return nil, err
	}
	r := s.runner(req.GetRoomId())
	if r == nil {
		return nil, apierr.New(apierr.NotFound, "room %s is not here", req.GetRoomId())
	}
	answer := make(chan *roomdv1.Progress, 1)
	r.do(func(room *rooms.Room, now time.Time) { answer <- room.Progress(now) })
	select {
	case progress := <-answer:
		return progress, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s linkService) Link(stream clusterpb.LinkService_LinkServer) error {
	ctx, cut := context.WithCancelCause(stream.Context())
	defer cut(nil)
	l := &routerLink{queue: link.NewQueue[downstream](link.Backlog), cut: cut}
	reports := s.addLink(l)
	defer s.removeLink(l)
	// A link is listed before it is checked, so that none outlives the incarnation that it was meant for.
	if err := s.authorize(ctx); err != nil {
		return err
	}

	// Send and Recv end only when this handler returns, so it cannot wait for them.
	var pulse link.Pulse
	go func() { cut(s.receive(stream, l, &pulse)) }()
	go func() { cut(s.send(ctx, stream, l, reports)) }()
	cut(pulse.Watch(ctx, link.RouterSilence))
	return apierr.New(apierr.Unavailable, "%v", context.Cause(ctx))
}

func (a *Agent) addLink(l *routerLink) []*clusterpb.Report {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lastLink++
	l.id = a.lastLink
	a.links[l.id] = l
	reports := make([]*clusterpb.Report, 0, len(a.runners))
	for _, r := range a.runners {
		reports = append(reports, r.report)
	}
	return reports
}

func (a *Agent) removeLink(l *routerLink) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.links, l.id)
}

func (a *Agent) send(ctx context.Context, stream clusterpb.LinkService_LinkServer, l *routerLink, reports []*clusterpb.Report) error {
	if err := stream.Send(&clusterpb.HostBatch{Reports: reports, Status: a.status()}); err != nil {
		return err
	}
	return link.Pump(ctx, l.queue, func(items []downstream, withStatus bool) error {
		batch := new(clusterpb.HostBatch)
		for _, item := range items {
			switch {
			case item.delivery != nil:
				batch.Deliveries = append(batch.Deliveries, item.delivery)
			case item.report != nil:
				batch.Reports = append(batch.Reports, item.report)
			}
			withStatus = withStatus || item.status
		}
		if withStatus {
			batch.Status = a.status()
		}
		return stream.Send(batch)
	})
}

// receive hands a router's frames to the rooms. When the link ends, so do its players' connections.
func (a *Agent) receive(stream clusterpb.LinkService_LinkServer, l *routerLink, pulse *link.Pulse) error {
	attached := map[uint64]*runner{}
	defer func() {
		for id, r := range attached {
			r.post(rooms.Conn{Link: l.id, ID: id}, &clusterpb.ConnFrame{Frame: &clusterpb.ConnFrame_Detach{}})
		}
	}()
	for {
		batch, err := stream.Recv()
		if err != nil {
			return err
		}
		pulse.Heard()
		for _, order := range batch.GetOrders() {
			a.obey(order)
		}
		for _, frame := range batch.GetFrames() {
			// An attach that finds no room needs no answer: the router is about to see the report that says so.
			if attach := frame.GetAttach(); attach != nil {
				if r := a.runner(attach.GetRoomId()); r != nil && r.epoch == attach.GetEpoch() {
					attached[frame.GetConn()] = r
				}
			}
			if r := attached[frame.GetConn()]; r != nil {
				r.post(rooms.Conn{Link: l.id, ID: frame.GetConn()}, frame)
			}
			if frame.GetDetach() != nil {
				delete(attached, frame.GetConn())
			}
		}
	}
}

// deliver queues a room's output, each frame once for each link that has a recipient of it.
func (a *Agent) deliver(output []rooms.Delivery) {
	if len(output) == 0 {
		return
	}
	a.mu.RLock()
	defer a.mu.RUnlock()
	for _, d := range output {
		for id, l := range a.links {
			if delivery, size := share(d, id); delivery != nil {
				l.push(downstream{delivery: delivery}, size)
			}
		}
	}
}

// share is the part of a delivery that goes over one link, or nil.
func share(d rooms.Delivery, linkID uint64) (delivery *clusterpb.Delivery, size int) {
	update := d.Kind == clusterpb.DeliveryKind_DELIVERY_KIND_UPDATE
	private := slices.ContainsFunc(d.To, func(to rooms.Recipient) bool { return to.Private != nil })
	for _, to := range d.To {
		if to.Conn.Link != linkID {
			continue
		}
		if delivery == nil {
			delivery = &clusterpb.Delivery{Kind: d.Kind, Payload: d.Payload, Error: d.Error, Conns: make([]uint64, 0, len(d.To))}
		}
		delivery.Conns = append(delivery.Conns, to.Conn.ID)
		if update {
			delivery.LastInputs = append(delivery.LastInputs, to.LastInput)
		}
		if private {
			delivery.Privates = append(delivery.Privates, to.Private)
		}
		size += 8 + len(to.Private)
	}
	return delivery, size + len(d.Payload)
}
