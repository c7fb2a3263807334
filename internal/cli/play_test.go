package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// echoRoom answers each command with its body. Some names do more.
type echoRoom struct {
	roomdv1.UnimplementedPlayServiceServer
	interrupt func()
}

func (r echoRoom) Play(stream roomdv1.PlayService_PlayServer) error {
	send := func(format string, args ...any) {
		var resp roomdv1.PlayResponse
		if err := prototext.Unmarshal(fmt.Appendf(nil, format, args...), &resp); err != nil {
			panic(err)
		}
		_ = stream.Send(&resp) // the next Recv fails too
	}
	var hello *roomdv1.Hello
	for {
		req, err := stream.Recv()
		if err != nil {
			return err
		}
		command := req.GetCommand()
		switch {
		case req.GetHello() != nil:
			hello = req.GetHello()
			send(`entered{room_id:"r1" actor:"ada" epoch:1 next_command:1}`)
			send(`update{full:true tick:5 shown{handle:1 id:"total" kind:"sum" fields{name:"value" value:"\x07"}}}`)
		case req.GetPing() != nil:
			send(`pong{}`)
		case req.GetLeave() != nil:
			send(`ended{reason:LEAVE_REASON_LEFT}`)
		case command.GetName() == "finish":
			send(`durable{seq:%d}`, command.GetSeq())
			send(`ended{reason:LEAVE_REASON_ROOM_CLOSED ending{reason:CLOSE_REASON_AUTHORITY_LOST}}`)
		case command.GetName() == "hello":
			send(`result{seq:%d rejection:%q}`, command.GetSeq(), hello.String())
		case command.GetName() == "cheat":
			send(`ended{reason:LEAVE_REASON_KICKED detail:"no cheating"}`)
		case command != nil:
			send(`result{seq:%d answer:%q}`, command.GetSeq(), command.GetBody())
			if command.GetSeq()%1000 == 0 {
				send(`durable{seq:%d}`, command.GetSeq())
			}
			if command.GetName() == "interrupt" {
				r.interrupt()
			}
		}
	}
}

func playInEchoRoom(t *testing.T, stdin io.Reader, args ...string) outcome {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	listener, server := listenOnLoopback(t), grpc.NewServer()
	roomdv1.RegisterPlayServiceServer(server, echoRoom{interrupt: interrupt})
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	token, err := auth.NewKey().Sign(auth.Claims{Scope: auth.Player, Subject: "ada", Expires: time.Now().Add(time.Hour)})
	if err != nil {
		t.Fatal(err)
	}
	var stdout, stderr strings.Builder
	args = append([]string{"play", "--addr", listener.Addr().String(), "--token", token}, args...)
	status := Run(ctx, args, stdin, &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

func TestPlayNumbersOnlyTheLinesThatItSends(t *testing.T) {
	input := "\ufeff" + `{"name":"echo","body":{"n":1}}` + "\r\n\r\n" +
		"nonsense\n" +
		`{"name":"echo","bdy":1}` + "\n" +
		`{"body":1}` + "\n" +
		strings.Repeat("x", 2*limits.Request) + "\n" +
		`{"name":"finish"}`
	got := playInEchoRoom(t, strings.NewReader(input), "--room", "r1")
	want := `{"event":"joined","room":"r1","actor":"ada","epoch":1,"seats":[],"properties":{}}
{"event":"state","epoch":1,"tick":5,"entities":{"total":{"kind":"sum","fields":{"value":7}}}}
{"event":"result","seq":1,"answer":{"n":1}}
{"event":"durable","seq":2}
{"event":"closed","reason":"authority_lost"}
`
	if diff := cmp.Diff(want, got.stdout); diff != "" || got.status != exitOK {
		t.Errorf("status %d: %s", got.status, diff)
	}
	for _, cause := range []string{"line 3 was not sent: it is not JSON", `line 4 was not sent: it has the unknown key "bdy"`,
		`line 5 was not sent: its "name"`, "line 6 was not sent: it is longer"} {
		if !strings.Contains(got.stderr, cause) {
			t.Errorf("%q lacks %q", got.stderr, cause)
		}
	}
}

func TestPlayTakesMoreLinesThanASessionKeeps(t *testing.T) {
	input := strings.Repeat(`{"name":"echo"}`+"\n", 20_000) + `{"name":"finish"}`
	got := playInEchoRoom(t, strings.NewReader(input), "--type", "echo")
	if got.status != exitOK || got.stderr != "" || !strings.Contains(got.stdout, `{"event":"durable","seq":20001}`) {
		t.Errorf("status %d, %s", got.status, got.stderr)
	}
}

func TestPlayEnds(t *testing.T) {
	for _, test := range []struct {
		command, args string
		status        int
		event, cause  string
	}{
		{"interrupt", "--key k", exitOK, `{"event":"ended","reason":"left"}`, ""},
		{"cheat", "--room r1", exitFailed, `{"event":"ended","reason":"kicked","detail":"no cheating"}`, "no cheating"},
		{"finish", "--room r1 --actor bo", exitFailed, "", `the token is for "ada"`},
		{"finish", "--room r1 --type t", exitFailed, "", "exactly one of"},
		{"finish", "--room r1 --property a=b", exitFailed, "", "--property goes with --type or --queue"},
	} {
		got := playInEchoRoom(t, strings.NewReader(`{"name":"`+test.command+`"}`), strings.Fields(test.args)...)
		if got.status != test.status || !strings.Contains(got.stdout, test.event) || !strings.Contains(got.stderr, test.cause) {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

func TestATypedRoomWinsOverTheEnvironments(t *testing.T) {
	joined := func(args ...string) string {
		t.Helper()
		got := playInEchoRoom(t, strings.NewReader(`{"name":"hello"}`+"\n"+`{"name":"finish"}`), args...)
		if got.status != exitOK {
			t.Errorf("%q: got %+v", args, got)
		}
		return got.stdout
	}
	t.Setenv("ROOMD_TYPE", "set-type")
	t.Setenv("ROOMD_PLAY_PROPERTY", "set-name=v")
	if got := joined(); !strings.Contains(got, "set-type") || !strings.Contains(got, "set-name") {
		t.Errorf("the variables were not used: %s", got)
	}
	t.Setenv("ROOMD_ROOM", "set-room")
	t.Setenv("ROOMD_PLAY_KEY", "set-key")
	for _, flag := range []string{"--room", "--key", "--type"} {
		if got := joined(flag, "typed"); !strings.Contains(got, "typed") || strings.Contains(got, "set-name") != (flag == "--type") {
			t.Errorf("%s: got %s", flag, got)
		}
	}
	expectFailure(t, "exactly one of", "play")
}
