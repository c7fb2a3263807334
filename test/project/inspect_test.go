//go:build tools

package project_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

var hold = flag.Duration("hold", 6*time.Second, "how long a breakpoint is held; the default outlasts a lease, a link's silence and the limit on a turn")

// debugger speaks the protocol of Chrome's DevTools to Node's inspector.
type debugger struct {
	t      *testing.T
	ctx    context.Context
	socket *websocket.Conn
	calls  int
	events []message
}

type message struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

// attach waits for a process other than the one that it last attached to.
func attach(t *testing.T, addr string, last *string) *debugger {
	d := &debugger{t: t, ctx: t.Context()}
	cluster.Await(t, func() error {
		resp, err := http.Get("http://" + addr + "/json")
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		var targets []struct{ WebSocketDebuggerURL string }
		if err := json.NewDecoder(resp.Body).Decode(&targets); err != nil || len(targets) != 1 || targets[0].WebSocketDebuggerURL == *last {
			return errors.Join(err, fmt.Errorf("the inspector lists %v", targets))
		}
		*last = targets[0].WebSocketDebuggerURL
		return nil
	})
	socket, _, err := websocket.Dial(d.ctx, *last, nil) //nolint:bodyclose // Dial has closed it
	cluster.Check(t, err)
	t.Cleanup(func() { _ = socket.CloseNow() })
	d.socket = socket
	socket.SetReadLimit(-1)
	d.call("Debugger.enable", nil, nil)
	return d
}

func (d *debugger) read() (m message) {
	d.t.Helper()
	cluster.Check(d.t, wsjson.Read(probe.Context(d.t), d.socket, &m))
	return m
}

func (d *debugger) call(method string, params map[string]any, result any) {
	d.t.Helper()
	d.calls++
	request := map[string]any{"id": d.calls, "method": method}
	if params != nil {
		request["params"] = params
	}
	cluster.Check(d.t, wsjson.Write(d.ctx, d.socket, request))
	m := d.read()
	for ; m.ID != d.calls; m = d.read() {
		d.events = append(d.events, m)
	}
	if m.Error != nil {
		d.t.Fatalf("%s: %s", method, m.Error)
	} else if result != nil {
		cluster.Check(d.t, json.Unmarshal(m.Result, result))
	}
}

// next decodes the next event of a name.
func (d *debugger) next(method string, params any) {
	d.t.Helper()
	for {
		if len(d.events) == 0 {
			d.events = append(d.events, d.read())
		}
		m := d.events[0]
		if d.events = d.events[1:]; m.Method == method {
			cluster.Check(d.t, json.Unmarshal(m.Params, params))
			return
		}
	}
}

// findLine prints the bundle's line for a file and a line, by the source map on standard input. Lines are from 0.
const findLine = `
	const payload = JSON.parse(Buffer.from(fs.readFileSync(0, "utf8").split(",")[1], "base64"));
	const map = new (require("node:module").SourceMap)(payload);
	const line = payload.mappings.split(";").findIndex((_, n) => {
		const { originalSource, originalLine } = map.findEntry(n, 999);
		return originalLine == process.argv[2] && new URL(originalSource, payload.sourceRoot).href == new URL(process.argv[1]).href;
	});
	process.stdout.write(String(line));`

// breakAt sets a breakpoint as an editor does, from a source file's path and the build's source map.
func (d *debugger) breakAt(file string, line int) {
	d.t.Helper()
	var script struct{ ScriptID, URL, SourceMapURL string }
	for !strings.HasSuffix(script.URL, "build.mjs") {
		d.next("Debugger.scriptParsed", &script)
	}
	source := url.URL{Scheme: "file", Path: cluster.Must(filepath.EvalSymlinks(file))(d.t)}
	node := exec.CommandContext(d.ctx, "node", "--eval", findLine, source.String(), strconv.Itoa(line-1))
	node.Stdin = strings.NewReader(script.SourceMapURL)
	out, err := node.CombinedOutput()
	bundled, _ := strconv.Atoi(string(out))
	if err != nil || bundled <= 0 {
		d.t.Fatalf("the source map has no %s:%d: %v\n%.2000s", file, line, err, out)
	}
	d.call("Debugger.setBreakpoint", map[string]any{"location": map[string]any{"scriptId": script.ScriptID, "lineNumber": bundled}}, nil)
}

// awaitPause returns the value of an expression where the game stops.
func (d *debugger) awaitPause(expression string) string {
	d.t.Helper()
	var paused struct {
		CallFrames []struct{ CallFrameID string }
	}
	d.next("Debugger.paused", &paused)
	var evaluated struct{ Result struct{ Value string } }
	d.call("Debugger.evaluateOnCallFrame", map[string]any{"callFrameId": paused.CallFrames[0].CallFrameID, "expression": expression}, &evaluated)
	return evaluated.Result.Value
}

func TestABreakpointHoldsTheMatch(t *testing.T) {
	p := newProject(t)
	p.edit("game.ts", `grace: "20s"`, `grace: "1s"`)
	addr := p.start("--inspect", "--inspect-port=0").Hosts[0].Inspect
	p.prints("attach to %s", addr)
	ann, neighbour := p.join(), p.join()
	var target string
	stopInDash := func() (*debugger, *client.Command) {
		t.Helper()
		d := attach(t, addr, &target)
		d.breakAt(p.path("game.ts"), p.lineOf("game.ts", "out of breath"))
		dash := cluster.Must(ann.Command("dash", nil))(t)
		if got, want := d.awaitPause(`actor + " in " + room.id`), "ann in "+ann.RoomID(); got != want {
			t.Fatalf("the breakpoint sees %q, want %q", got, want)
		}
		return d, dash
	}

	d, dash := stopInDash()
	for end := time.Now().Add(*hold); time.Now().Before(end); time.Sleep(time.Second / 30) {
		cluster.Must(ann.Input("steer", map[string]int{"dx": 1, "dy": 0}))(t) // as the page does
	}
	d.call("Debugger.resume", nil, nil)
	cluster.Check(t, dash.Answer(probe.Context(t), nil))
	for _, player := range []*probe.Player{ann, neighbour} {
		playsOn(t, player)
		if len(probe.Seen[client.Resumed](player))+len(probe.Seen[client.Recovering](player))+len(probe.Seen[client.GraceStarted](player)) > 0 {
			t.Errorf("the match was disturbed:\n%s", player.EventLog())
		}
	}

	line := p.addCommand(`console.log("asked"); throw new Error("no");`)
	p.prints("is live after")
	if _, err := ask(t, ann); err == nil {
		t.Error("a command that throws was answered")
	}
	p.prints("room %s game.ts:%d: asked", ann.RoomID(), line)
	p.prints("(game.ts:%d:", line)
	stopInDash()
}
