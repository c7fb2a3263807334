package sim

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/test/cluster"
)

var plantedPromise = flag.String("promise", "", "in a build with a planted bug, the promise that it must break")

// plantVariable names the one bug that is live in a build which has them all.
const plantVariable = "SIM_PLANTED"

// Each bug is a statement that goes before some text in the product's source.
var plants = []struct{ bug, promise, file, before, statement string }{
	{"no fence write", "one owner", "internal/snapshot/writer.go",
		"err = w.Write(ctx, entry, func() {})", "return w, nil"},
	{"a fenced writer carries on", "one owner", "internal/snapshot/writer.go",
		"return &FencedError{last.epoch}\n\t\t}\n\t\tif !failing", "w.seq = last.seq; continue"},
	{"snapshots come late", "bounded loss", "internal/rooms/store.go",
		"return r.log.cutAt.Add(r.declared().GetSnapshotInterval().AsDuration())", "return r.log.cutAt.Add(4 * time.Second)"},
	{"seen output is not held", "bounded loss", "internal/rooms/output.go",
		"if to != &cs.released {", "to = &cs.released"},
	{"a release stores the snapshot before it", "lossless transfer", "internal/rooms/store.go",
		"switch {\n\tcase r.end.kind == clusterpb.EntryKind_ENTRY_KIND_FAILED:",
		"if old := r.log.lastCut; r.end.kind == clusterpb.EntryKind_ENTRY_KIND_RELEASED { defer func() { entry.Snapshot = old }() }"},
	{"a doubled command", "exactly once", "internal/rooms/session.go",
		"s := &session{id: stored.GetSession()", "n = max(n, 1) - 1"},
	{"durable is sent too soon", "exactly once", "internal/rooms/commands.go",
		"if outcome == lostOutcome {", "r.conns.markDurable(s, seq)"},
	{"no grace after a move", "seats hold", "internal/rooms/grace.go",
		"s.grace.quietUntil = r.clock.reading + quietGrace", "s.grace.ends = r.clock.reading"},
	{"a close is sent before it is stored", "one ending", "internal/router/players.go",
		"switch phase := record.GetPhase(); {", "if ending == nil { ending = record.GetClosing() }"},
	{"a host's name in a message", "no node names", "internal/router/players.go",
		`s.recovering(m, "its host does not answer")`, "s.recovering(m, record.GetHost().GetName())"},
	{"a leaked entity", "private stays private", "internal/rooms/world/viewers.go",
		"if audience == nil || slices.Contains(", "return true"},
	{"a leak to another group", "private stays private", "internal/rooms/world/viewers.go",
		"return spectator && group == entity.Spectators", "return true"},
	{"a leaked private field", "private stays private", "internal/rooms/world/kinds.go",
		"return all &^ l.private", "return all"},
	{"a leak from out of range", "private stays private", "internal/rooms/world/sight.go",
		"reach := radius * hysteresis", "radius *= 1.5"},
	{"a lost host is never given up", "self-healing", "internal/drain/hosted.go",
		"c.countDeath()", "return Step{}"},
	{"a rejected command's timer stays", "contained", "sdk/room/transaction.go",
		"for _, undo := range slices.Backward(r.journal) {", "if len(r.journal) > 0 { r.journal = r.journal[1:] }"},
	{"a panic at an input rewinds the room", "contained", "sdk/room/inputs.go",
		"who := Actor(culprit.GetActor())", "r.reading.Store(nil); return failure"},
	{"a request goes out before it is stored", "asked once", "internal/rooms/requests.go",
		"r.log.onceStored(func() {\n\t\tq.stored =", "if r.stage == running { r.log.storeSoon(); r.step(s); return }"},
	{"a room forgets the ids that it has taken", "asked once", "internal/rooms/askers.go",
		"if as.byConn == nil {", "if ask.GetRequest().GetKind() == request.Command { got = nil }"},
	{"a claim sends no request again", "asked once", "internal/rooms/requests.go",
		"r.log.onceStored(func() {\n\t\tq.stored =", "if r.stage == claiming { return }"},
	{"a seat is dropped before the arrival", "asked once", "internal/rooms/moves.go",
		"s.errand = r.startErrand(ask, micros(s.GetDeadlineUs())",
		"for _, actor := range waiting { if seat := r.seatOf[actor]; seat != nil && !seat.departing() { const why = roomdv1.LeaveReason_LEAVE_REASON_LEFT; " +
			"seat.leaving = why; r.tellGame(seat, func() { r.removeSeat(seat, why, \"\") }, leftEvent(seat, why)) } }"},
	{"a closed room's requests are dropped", "asked once", "internal/cluster/supervisor/lastasks.go",
		"j.sending.Add(1)", "return true"},
	{"a closed room forgets what it has done", "asked once", "internal/router/ask.go",
		"if reply := rooms.LastWord(", "return nil, closed"},
	// These break a row of silences.
	{"no other router is asked", "the supervisor's broken path moves nothing", "internal/drain/suspicion.go",
		"agreed := host.Silence", "return host.Silence"},
	{"a router counts its own sleep", "a machine that sleeps with it all moves nothing", "internal/cluster/link/silence.go",
		"wait, freshly := drain.SilentFrom, false", "p.attentiveSince = time.Time{}"},
	{"a host that no router hears writes on", "a room that is written at every tick is taken from a host that only NATS hears", "internal/host/incarnation.go",
		"_, early := roomtype.FailoverAfter(declared)", "return false"},
}

// TestPlantedBugsAreFound builds this package again, over product source with the bugs in it.
func TestPlantedBugsAreFound(t *testing.T) {
	if *plantedPromise != "" {
		findViolation(t, *plantedPromise)
		return
	}
	t.Parallel()
	folder, sources := t.TempDir(), map[string]string{}
	for _, p := range plants {
		file := cluster.Must(filepath.Abs(filepath.Join("..", "..", p.file)))(t)
		if sources[file] == "" {
			source := string(cluster.Must(os.ReadFile(file))(t))
			sources[file] = strings.Replace(source, "import ", "import planted \"os\"\nimport ", 1)
		}
		if n := strings.Count(sources[file], p.before); n != 1 {
			t.Fatalf("%s has %q %d times: find %q a new place", p.file, p.before, n, p.bug)
		}
		guarded := fmt.Sprintf("if planted.Getenv(%q) == %q { %s }\n", plantVariable, p.bug, p.statement)
		sources[file] = strings.Replace(sources[file], p.before, guarded+p.before, 1)
	}
	replace := map[string]string{}
	for file, source := range sources {
		replace[file] = filepath.Join(folder, fmt.Sprint(len(replace), ".go"))
		cluster.Check(t, os.WriteFile(replace[file], []byte(source), 0o600))
	}
	overlay, binary := filepath.Join(folder, "overlay.json"), filepath.Join(folder, "planted.exe")
	cluster.Check(t, os.WriteFile(overlay, cluster.Must(json.Marshal(map[string]any{"Replace": replace}))(t), 0o600))
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", binary).CombinedOutput(); err != nil {
		t.Fatalf("build with the bugs: %v\n%s", err, out)
	}
	for _, p := range plants {
		t.Run(p.bug, func(t *testing.T) {
			t.Parallel()
			search := exec.Command(binary, "-test.run", "TestPlantedBugsAreFound", "-promise", p.promise)
			search.Env = append(os.Environ(), plantVariable+"="+p.bug)
			out, err := search.CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			t.Log(strings.SplitN(string(out), "\n", 2)[0])
		})
	}
}

// findViolation looks for a seed on which the checker of a promise fails.
func findViolation(t *testing.T, promise string) {
	if _, scripted := silences[promise]; scripted {
		if err := checkSilence(t, promise); err == nil {
			t.Fatalf("%q held", promise)
		}
		return
	}
	const most = 300
	for seed := range uint64(most) {
		for line := range strings.Lines(fmt.Sprint(run(t, FromSeed(seed)).Err)) {
			if strings.HasPrefix(line, promise+": ") {
				fmt.Printf("seed %d: %s\n", seed, line)
				return
			}
		}
	}
	t.Fatalf("%q held in %d seeds", promise, most)
}

func TestARunThatProvesNothingFails(t *testing.T) {
	noFaults, empty := FromSeed(1), FromSeed(1)
	noFaults.Faults = nil
	empty.Rooms, empty.Match, empty.Faults = nil, nil, nil
	for want, s := range map[string]Scenario{"no fault fired": noFaults, "too little traffic": empty} {
		if err := run(t, s).Err; !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
