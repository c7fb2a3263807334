package cli

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"
)

const (
	// maxReasons is how many different reasons a drain's progress shows at once.
	maxReasons = 5
	// maxNamed is how many rooms a warning names.
	maxNamed = 5
)

// drainView is the end of a drain command as --json prints it.
type drainView struct {
	Host        string       `json:"host"`
	Incarnation string       `json:"incarnation"`
	Outcome     string       `json:"outcome"`
	Deadline    time.Time    `json:"deadline,omitzero"`
	Exits       bool         `json:"exits"`
	Rooms       []*drainRoom `json:"rooms"`
	Error       string       `json:"error,omitempty"`
}

func anyRoom(*drainRoom) bool { return true }

func (p *drainProgress) view(err error) drainView {
	v := drainView{Host: p.host, Incarnation: p.incarnation, Outcome: p.outcome, Deadline: plainTime(p.deadline), Exits: p.exits, Rooms: p.sorted(anyRoom)}
	if err != nil {
		v.Error = err.Error()
	}
	return v
}

func (p *drainProgress) printEnd(env *Env) error {
	if p.outcome == drainPlanned {
		return p.printPlan(env)
	}
	var lines []string
	for _, room := range p.sorted(func(r *drainRoom) bool { return r.State == roomCutShort }) {
		lines = append(lines, room.String())
	}
	switch {
	case p.outcome == drainEmpty && p.exits:
		lines = append(lines, p.host+" is empty, and is told to exit.")
	case p.outcome == drainEmpty:
		lines = append(lines, p.host+" is empty. It takes no rooms until it restarts or is undrained.")
	case p.outcome == drainGone:
		lines = append(lines, p.host+" has stopped or restarted. Its rooms have been resumed or are closed.")
	}
	return env.printLines(lines...)
}

func (p *drainProgress) printPlan(env *Env) error {
	verbs := map[string]string{roomMoving: "move", roomFinishing: "finish", roomBlocked: "block"}
	counts, table := map[string]int{}, [][]string{{"ROOM", "TYPE", "PLAYERS", "WOULD", "TO", "WHY"}}
	for _, room := range p.sorted(anyRoom) {
		counts[room.State]++
		table = append(table, []string{room.ID, room.Type, strconv.Itoa(room.Players), verbs[room.State], room.Target, room.Detail})
	}
	if len(table) > 1 {
		if err := env.printTable(table); err != nil {
			return err
		}
	}
	totals := fmt.Sprintf("%s: %d would move, %d finish and %d block.", p.host, counts[roomMoving], counts[roomFinishing], counts[roomBlocked])
	return env.printLines(slices.Concat([]string{totals}, p.warnings(), []string{"This was a dry run: nothing was changed."})...)
}

// warnings lists what the drain does that undraining cannot take back.
func (p *drainProgress) warnings() (lines []string) {
	for _, outcome := range []struct{ policy, format string }{
		{"close", "ends %s for good"},
		{"wait", "stops %s until " + p.host + " restarts, or on_loss: wait runs out"},
		{"replace", "interrupts %s"},
	} {
		var ids []string
		for _, room := range p.sorted(func(r *drainRoom) bool { return r.AtDeadline == outcome.policy }) {
			ids = append(ids, room.ID)
		}
		n := len(ids)
		if n > maxNamed {
			ids = append(ids[:maxNamed], fmt.Sprintf("and %d more", n-maxNamed))
		}
		if n > 0 {
			lines = append(lines, "The deadline "+fmt.Sprintf(outcome.format, plural(n, "room"))+", if still there: "+strings.Join(ids, ", "))
		}
	}
	if p.exits {
		lines = append(lines, p.host+" is told to exit once it is empty. Undraining does not start it again.")
	}
	return lines
}

// describe gives the count of rooms in each state, and then a line for each reason that holds rooms up.
func (p *drainProgress) describe() []string {
	counts, reasons := map[string]int{}, map[string]int{}
	for _, room := range p.rooms {
		if counts[room.State]++; room.State == roomBlocked || room.State == roomRecovering {
			reasons[room.State+": "+room.Detail]++
		}
	}
	var totals []string
	for i, state := range []string{roomMoved, roomMoving, roomFinishing, roomBlocked, roomRecovering, roomClosed, roomCutShort} {
		if usual := i < 4; usual || counts[state] > 0 {
			totals = append(totals, fmt.Sprint(counts[state], " ", spaced(state)))
		}
	}
	lines := []string{p.host + ": " + strings.Join(totals, ", ")}
	for i, reason := range slices.Sorted(maps.Keys(reasons)) {
		if i == maxReasons {
			lines = append(lines, "  and "+plural(len(reasons)-i, "other reason"))
			break
		}
		lines = append(lines, fmt.Sprintf("  %d %s", reasons[reason], reason))
	}
	for _, warning := range p.warnings() {
		lines = append(lines, "  "+warning)
	}
	return lines
}

// drainDisplay redraws a drain's progress on a terminal, and elsewhere prints it at each change.
type drainDisplay struct {
	env   *Env
	live  bool
	last  string
	drawn int // lines to draw over
}

func newDrainDisplay(env *Env) *drainDisplay {
	file, ok := env.Stdout.(*os.File)
	// Of the consoles of Windows, only Windows Terminal obeys escape sequences unasked.
	supportsEscapes := os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
	return &drainDisplay{env: env, live: ok && supportsEscapes && term.IsTerminal(int(file.Fd()))}
}

// show ignores a failure to print, which is no reason to stop following the drain.
func (d *drainDisplay) show(now time.Time, p *drainProgress, pollErr error) {
	if d.env.JSON {
		return
	}
	lines := p.describe()
	if pollErr != nil {
		lines = append(lines, "  the cluster does not answer; still trying")
	}
	text := strings.Join(lines, "\n")
	changed := text != d.last
	d.last = text
	lines[0] += "; " + age(p.deadline.Add(time.Second/2), now) + " left"
	if !d.live {
		if changed {
			_ = d.env.printLines(lines...)
		}
		return
	}
	// Wrapping is off while drawing, so that each line takes one row however long it is.
	const up, eraseBelow, noWrap, wrap = "\x1b[A", "\r\x1b[J", "\x1b[?7l", "\x1b[?7h"
	frame := strings.Repeat(up, d.drawn) + eraseBelow + noWrap
	for _, line := range lines {
		frame += escape(line) + "\n"
	}
	_, _ = fmt.Fprint(d.env.Stdout, frame+wrap)
	d.drawn = len(lines)
}
