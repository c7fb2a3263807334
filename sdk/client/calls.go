package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// CreateOptions describe a new room.
type CreateOptions struct {
	// RequestID makes a repeated Create return the same room. If it is empty,
	// Create makes one, which covers its own retries.
	RequestID string
	// Params go to the game.
	Params     any
	Properties map[string]string
	// Key is a name to join by. It is unique among open
	// rooms, and makes the room unlisted. A player's key gets "~" put before it,
	// so that it is never a backend's: share [Room.Key].
	Key string
	// Listed lets players' listings and join-or-create find the room even though it has a key.
	Listed bool
	// Unlisted keeps the room out of players' listings and of join-or-create.
	Unlisted bool
	// Reserved names actors for whom a seat is held.
	Reserved []string
	// ReservedFor is how long those seats are held, up to 30 days. It defaults to the type's grace.
	ReservedFor time.Duration
	// ReservedOnly gives players' seats only to the reserved actors.
	ReservedOnly bool
	// Code has the platform make an invite code for the room, in place of a key.
	Code bool
}

// Create makes a room and returns once it runs. A player's token needs [TokenOptions.Create].
func (c *Client) Create(ctx context.Context, roomType string, opts CreateOptions) (Room, error) {
	room, _, err := c.create(ctx, roomType, opts, false)
	return room, err
}

// GetOrCreateRoom returns the open room of this type that has opts.Key, and is
// [Client.Create] if there is none. Racing calls get one room.
func (c *Client) GetOrCreateRoom(ctx context.Context, roomType string, opts CreateOptions) (room Room, existed bool, err error) {
	return c.create(ctx, roomType, opts, true)
}

func (c *Client) create(ctx context.Context, roomType string, opts CreateOptions, orGet bool) (room Room, existed bool, err error) {
	params, err := encode("the room's params", opts.Params, limits.Params)
	if err != nil {
		return Room{}, false, err
	}
	req := &roomdv1.CreateRoomRequest{
		Type: roomType, RequestId: cmp.Or(opts.RequestID, rand.Text()), Params: params,
		Properties: opts.Properties, Key: opts.Key, Listed: opts.Listed, Unlisted: opts.Unlisted, Reserved: opts.Reserved,
		ReservedOnly: opts.ReservedOnly, Code: opts.Code, OrGet: orGet,
	}
	if opts.ReservedFor != 0 {
		req.ReservedFor = durationpb.New(opts.ReservedFor)
	}
	err = cmp.Or(
		limits.CheckText("the room type", roomType),
		limits.CheckText("the request id", req.GetRequestId()),
		limits.CheckProperties(opts.Properties),
	)
	if opts.Key != "" || orGet {
		err = cmp.Or(err, limits.CheckText("the key", opts.Key))
	}
	for _, actor := range opts.Reserved {
		err = cmp.Or(err, limits.CheckText("a reserved actor", actor))
	}
	if err != nil {
		return Room{}, false, invalid(err)
	}
	resp, err := unary(ctx, c, roomdv1.NewRoomServiceClient, roomdv1.RoomServiceClient.CreateRoom, req)
	if err != nil {
		return Room{}, false, err
	}
	return roomOf(resp.GetRoom()), resp.GetExisted(), nil
}

// Get describes a room that is open or recently closed.
func (c *Client) Get(ctx context.Context, id string) (Room, error) {
	req := &roomdv1.GetRoomRequest{Id: id}
	resp, err := unary(ctx, c, roomdv1.NewRoomServiceClient, roomdv1.RoomServiceClient.GetRoom, req)
	if err != nil {
		return Room{}, err
	}
	room := roomOf(resp.GetRoom())
	if p := resp.GetProgress(); p != nil {
		room.Progress = &Progress{
			Tick: p.GetTick(), SnapshotAge: p.GetSnapshotAge().AsDuration(), Protection: protectionOf(p.GetProtection()),
		}
	}
	return room, nil
}

// ListOptions filter a listing.
type ListOptions struct {
	Type string
	// Properties must all be among a room's own.
	Properties map[string]string
	// IncludeClosed adds rooms that closed within the retention time.
	IncludeClosed bool
	// PageSize is how many rooms are fetched at once, up to 1000. It defaults to 100.
	PageSize uint32
}

// List yields rooms by id, fetching pages as it goes. It stops after an error.
// Players get only listed, open rooms.
func (c *Client) List(ctx context.Context, opts ListOptions) iter.Seq2[Room, error] {
	return func(yield func(Room, error) bool) {
		req := &roomdv1.ListRoomsRequest{
			Type: opts.Type, Properties: opts.Properties, IncludeClosed: opts.IncludeClosed, PageSize: opts.PageSize,
		}
		for {
			page, err := unary(ctx, c, roomdv1.NewRoomServiceClient, roomdv1.RoomServiceClient.ListRooms, req)
			if err != nil {
				yield(Room{}, err)
				return
			}
			for _, room := range page.GetRooms() {
				if !yield(roomOf(room), nil) {
					return
				}
			}
			if req.PageToken = page.GetNextPageToken(); req.GetPageToken() == "" {
				return
			}
		}
	}
}

// Watch yields a room now and after changes, through another router if one is
// lost. Quick changes may come as one. It stops after the closed room or an error.
func (c *Client) Watch(ctx context.Context, id string) iter.Seq2[Room, error] {
	return func(yield func(Room, error) bool) {
		if err := limits.CheckText("the room's id", id); err != nil {
			yield(Room{}, invalid(err))
			return
		}
		var last *roomdv1.Room
		retry := retrier{client: c}
		err := retry.call(ctx, func(ctx context.Context, conn *conn) error {
			stream, err := roomdv1.NewRoomServiceClient(conn).WatchRoom(ctx, &roomdv1.WatchRoomRequest{Id: id})
			if err != nil {
				return err
			}
			for {
				resp, err := stream.Recv()
				if err != nil {
					return cutShort(err)
				}
				// The next router starts with its cached copy of the room, which may be a repeat or out of date.
				room := resp.GetRoom()
				closed := room.GetPhase() == roomdv1.Phase_PHASE_CLOSED
				isNew := closed || room.GetEpoch() >= last.GetEpoch() && !proto.Equal(room, last)
				retry.progressed(isNew)
				if !isNew {
					continue
				}
				last = room
				if !yield(roomOf(room), nil) || closed {
					return nil
				}
			}
		})
		if err != nil {
			yield(Room{}, err)
		}
	}
}

// CloseRoom closes a room and returns it with its ending, which is the earlier
// one if it was closed already. It needs a backend or operator token.
func (c *Client) CloseRoom(ctx context.Context, id, detail string) (Room, error) {
	req := &roomdv1.CloseRoomRequest{Id: id, Detail: limits.CutReason(detail)}
	resp, err := unary(ctx, c, roomdv1.NewRoomServiceClient, roomdv1.RoomServiceClient.CloseRoom, req)
	if err != nil {
		return Room{}, err
	}
	return roomOf(resp.GetRoom()), nil
}

// ActorRooms finds the open rooms where an actor has a seat, connected or in
// grace. A player may ask only about themselves, and may leave actor empty.
func (c *Client) ActorRooms(ctx context.Context, actor string) ([]Room, error) {
	req := &roomdv1.ListActorRoomsRequest{Actor: actor}
	resp, err := unary(ctx, c, roomdv1.NewRoomServiceClient, roomdv1.RoomServiceClient.ListActorRooms, req)
	if err != nil {
		return nil, err
	}
	var rooms []Room
	for _, room := range resp.GetRooms() {
		rooms = append(rooms, roomOf(room))
	}
	return rooms, nil
}

// TokenOptions describe a player's token.
type TokenOptions struct {
	// Types are the room types that the player may join-or-create. "*" grants all.
	Types []string
	// Create also lets the player create rooms of those types at will: with
	// parameters, a key and reservations.
	Create bool
	// TTL is how long the token lasts. It defaults to an hour.
	TTL time.Duration
	// Claims go to the game when the player joins.
	Claims map[string]any
}

// PlayerToken signs a token for an actor. It needs a backend or operator token.
func (c *Client) PlayerToken(ctx context.Context, actor string, opts TokenOptions) (string, error) {
	if err := limits.CheckText("the actor", actor); err != nil {
		return "", invalid(err)
	}
	req := &roomdv1.CreateTokenRequest{Scope: roomdv1.Scope_SCOPE_PLAYER, Subject: actor, Types: opts.Types, Create: opts.Create}
	if opts.TTL != 0 {
		req.Ttl = durationpb.New(opts.TTL)
	}
	if len(opts.Claims) > 0 {
		claims, err := json.Marshal(opts.Claims)
		if err != nil {
			return "", refusal(ErrInvalid, "encode the token's claims: %v", err)
		}
		req.ClaimsJson = string(claims)
	}
	resp, err := unary(ctx, c, roomdv1.NewOperatorServiceClient, roomdv1.OperatorServiceClient.CreateToken, req)
	return resp.GetToken(), err
}

// unary makes one call of a service, with retries.
func unary[Service any, Req proto.Message, Resp any](
	ctx context.Context, c *Client,
	service func(grpc.ClientConnInterface) Service,
	method func(Service, context.Context, Req, ...grpc.CallOption) (*Resp, error),
	req Req,
) (resp *Resp, err error) {
	if err := checkRequest(req); err != nil {
		return nil, err
	}
	retry := retrier{client: c}
	err = retry.call(ctx, func(ctx context.Context, conn *conn) (err error) {
		resp, err = method(service(conn), ctx, req)
		return err
	})
	return resp, err
}

// checkRequest refuses text that is not UTF-8. gRPC reports it as it does a broken stream, which would be retried.
func checkRequest(req proto.Message) error {
	if _, err := proto.Marshal(req); err != nil {
		return refusal(ErrInvalid, "encode the request: %v", err)
	}
	return nil
}

// cutShort turns the early EOF of a stream into a retryable error.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return refusal(ErrUnavailable, "the router ended the stream early")
	}
	return err
}
