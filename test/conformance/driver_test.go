package conformance

import (
	"context"
	"encoding/json"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
)

// driver runs one SDK's clients. Each is on a device, which has a session in each room that it has entered.
type driver interface {
	// addr is the address at which this SDK reaches a router.
	addr(router *cluster.Process) string
	// device makes a device, which gives its session's events to report, in order.
	device(report func(event)) device
}

// device carries out a request. It fails with a *client.Error for whatever the SDK reports.
type device func(context.Context, request) (json.RawMessage, error)

// request is one use of an SDK. doc.go lists the operations.
type request struct {
	Op    string   `json:"op"`
	Addrs []string `json:"addrs,omitempty"`
	Token string   `json:"token,omitempty"`
	// Tokens are what a token source gives in turn. The last one repeats.
	Tokens []string `json:"tokens,omitempty"`
	Name   string   `json:"name"`
	Key    string   `json:"key,omitempty"`
	Code   string   `json:"code,omitempty"`
	// Session chooses among the device's sessions, from 1. The default is the newest.
	Session int             `json:"session,omitempty"`
	Filter  *filter         `json:"filter,omitempty"`
	Body    json.RawMessage `json:"body,omitempty"`
	Seq     uint64          `json:"seq,omitempty"`
	Options options         `json:"options"`
	// Earlier is a join that is begun just before this one, and is left as soon as
	// it has a session. It may fail as replaced. The request ends when both have.
	Earlier *request `json:"earlier,omitempty"`
}

type properties = map[string]string

type filter struct {
	Type       string     `json:"type"`
	Key        string     `json:"key,omitempty"`
	Properties properties `json:"properties,omitempty"`
	Params     any        `json:"params,omitempty"`
}

type options struct {
	RequestID     string     `json:"requestId,omitempty"`
	Params        any        `json:"params,omitempty"`
	Properties    properties `json:"properties,omitempty"`
	Key           string     `json:"key,omitempty"`
	Listed        bool       `json:"listed,omitempty"`
	Unlisted      bool       `json:"unlisted,omitempty"`
	Reserved      []string   `json:"reserved,omitempty"`
	ReservedForMs int        `json:"reservedForMs,omitempty"`
	ReservedOnly  bool       `json:"reservedOnly,omitempty"`
	Code          bool       `json:"code,omitempty"`
	Limit         uint32     `json:"limit,omitempty"`
	Type          string     `json:"type,omitempty"`
	PageSize      uint32     `json:"pageSize,omitempty"`
	Spectator     bool       `json:"spectator,omitempty"`
	Payload       any        `json:"payload,omitempty"`
}

// What follows is read from an SDK's own types, as JSON, matching names in any case.

type room struct {
	ID, Type, Phase, Key, Code string
	Epoch, Capacity, Players   int
	Listed, Locked, Existed    bool
	Properties                 properties
	Seats                      []seat
	Ending                     *ending
	Progress                   *struct{ Protection string }
}

type seat struct {
	Actor              string
	Spectator, InGrace bool
}

type ending struct {
	Reason string
	Result json.RawMessage
}

type state struct {
	RoomID, Actor, Code, Protection string
	Seats                           []seat
	Properties                      properties
	Error                           *client.Error
	TokensAsked                     int
}

type ticket struct {
	Queue          string
	Size, WaitedMs int
}

type party struct {
	Code, Leader, Going, Problem string
	Members                      []string
	Waiting                      bool   // it has a ticket
	Match                        string // the room's id
}

// event has the fields of every type of event.
type event struct {
	Type                                   string
	RoomID, Actor, Name, Rejection, Detail string
	Reason, Cause, Action, Protection      string
	Epoch, Seq                             uint64
	Returned, Revised, KeepsSeat           bool
	Deadline                               int64 // Unix milliseconds
	Answer, Body                           json.RawMessage
	Seat                                   seat
	Seats                                  []seat
	Properties                             properties
	View                                   view
	Changes                                []change
	Rooms                                  []room
	Ending                                 *ending
	Error                                  *client.Error
}

type view struct {
	Epoch, Tick, TimeMs, LastInput uint64
	Entities                       []entity
}

type entity struct {
	ID, Kind string
	Fields   json.RawMessage
}

type change struct {
	Op     string
	Entity entity
}
