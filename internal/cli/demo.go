package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/internal/cli/bots"
	"github.com/roomd-dev/roomd/internal/cli/local"
	"github.com/roomd-dev/roomd/internal/process/devfile"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
)

const (
	demoBots = 4
	// demoTicks puts the kill about halfway between two snapshots, for a typical loss.
	demoTicks   = bots.TickRate * 5 / 2
	demoTimeout = time.Minute
)

type demoCommand struct{}

func (*demoCommand) Help() string {
	return "It starts a cluster of its own and removes it afterwards. With --data-dir it uses " +
		"that running dev cluster instead, and kills one of its hosts."
}

type demoResult struct {
	Room        string  `json:"room"`
	Players     int     `json:"players"`
	KilledHost  string  `json:"killedHost"`
	NewHost     string  `json:"newHost"`
	EpochBefore uint32  `json:"epochBefore"`
	EpochAfter  uint32  `json:"epochAfter"`
	PauseMS     float64 `json:"pauseMs"`
	TicksLost   uint64  `json:"ticksLost"`
}

func (*demoCommand) Run(interrupt context.Context, env *Env) (err error) {
	ctx, cancel := context.WithTimeoutCause(interrupt, demoTimeout, fmt.Errorf("the demo took over %s", demoTimeout))
	defer cancel()
	// Only a data folder names the cluster: the process ids of any other mean nothing on this machine.
	d := demo{env: &Env{Flags: Flags{DataDir: env.DataDir, JSON: env.JSON, Timeout: env.Timeout}, Stdout: env.Stdout}}
	if d.env.DataDir == "" {
		d.printf("Starting a private cluster with two hosts.")
		if d.env.DataDir, err = os.MkdirTemp("", "roomd-demo-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(d.env.DataDir)) }()
		cluster, startErr := local.Start(ctx, local.Config{DataDir: d.env.DataDir, Hosts: 2, Routers: 1, NoRespawn: true})
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, cluster.Stop()) }()
	} else if file, _ := devfile.Read(d.env.DataDir); file.Production {
		return errors.New("that folder is in production, and the demo kills a host: run it with no --data-dir")
	}
	result, err := d.run(ctx)
	switch {
	case interrupt.Err() != nil:
		return errInterrupted
	case err == nil && env.JSON:
		return env.printJSON(result)
	}
	return err
}

type demo struct {
	env     *Env
	room    string
	players []*bots.Bot
}

func (d *demo) printf(format string, args ...any) {
	if !d.env.JSON {
		_, _ = fmt.Fprintln(d.env.Stdout, escape(fmt.Sprintf(format, args...)))
	}
}

func (d *demo) run(ctx context.Context) (demoResult, error) {
	target, err := d.env.Target()
	if err != nil {
		return demoResult{}, err
	}
	backend, err := client.Dial(target.options())
	if err != nil {
		return demoResult{}, err
	}
	defer backend.Close()
	setup, cancel := context.WithTimeout(ctx, d.env.Timeout)
	defer cancel()
	room, err := backend.Create(setup, bots.RoomType, client.CreateOptions{Unlisted: true})
	if err != nil {
		return demoResult{}, fmt.Errorf("create a room of type %s: %w", bots.RoomType, err)
	}
	d.room = room.ID
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
		defer cancel()
		_, _ = backend.CloseRoom(ctx, room.ID, "the demo is over") // failing that, it closes once it is empty
	}()
	for i := range demoBots {
		bot, err := bots.Join(setup, backend, target.Addrs, room.ID, fmt.Sprintf("bot-%d", i+1))
		if err != nil {
			return demoResult{}, err
		}
		defer bot.Close()
		d.players = append(d.players, bot)
	}
	return d.failOver(ctx)
}

func (d *demo) failOver(ctx context.Context) (demoResult, error) {
	result := demoResult{Room: d.room, Players: len(d.players)}
	victim, err := d.host(ctx)
	if err != nil {
		return result, err
	}
	d.printf("%d bots are playing arena in room %s, on %s.", len(d.players), d.room, victim.Name)
	before, err := bots.Await(ctx, d.players, func(r bots.Report) bool { return r.Tick >= demoTicks })
	if err != nil {
		return result, err
	}
	for _, bot := range d.players {
		bot.Mark()
	}
	if err := victim.Kill(); err != nil {
		return result, fmt.Errorf("kill %s: %w", victim.Name, err)
	}
	d.printf("Tick %d, scores %s: kill -9 %d (%s).", before[0].Tick, scores(before), victim.PID, victim.Name)
	after, err := bots.Await(ctx, d.players, bots.Report.Resumed)
	if err != nil {
		return result, fmt.Errorf("wait for the room to resume: %w", err)
	}
	successor, err := d.host(ctx)
	if err != nil {
		return result, err
	}
	result.KilledHost, result.NewHost = victim.Name, successor.Name
	result.EpochBefore, result.EpochAfter = after[0].EpochBefore, after[0].Epoch
	for _, report := range after {
		result.PauseMS = max(result.PauseMS, float64(report.LongestGap.Microseconds())/1000)
		result.TicksLost = max(result.TicksLost, report.TicksLost)
	}
	d.printf("Tick %d, scores %s: the match goes on, on %s, in epoch %d.", after[0].Tick, scores(after), successor.Name, result.EpochAfter)
	d.printf("Pause: %.0f ms (the longest gap between a player's updates).", result.PauseMS)
	d.printf("Ticks lost: %d (those played since the last snapshot).", result.TicksLost)
	return result, nil
}

// host finds the process that runs the room.
func (d *demo) host(ctx context.Context) (devfile.Host, error) {
	resp, err := callOnce(ctx, d.env, roomdv1.NewOperatorServiceClient, roomdv1.OperatorServiceClient.ListHosts, &roomdv1.ListHostsRequest{})
	if err != nil {
		return devfile.Host{}, err
	}
	at := slices.IndexFunc(resp.GetHosts(), func(h *roomdv1.Host) bool { return slices.Contains(h.GetRooms(), d.room) })
	if at < 0 {
		return devfile.Host{}, fmt.Errorf("no host lists room %s", d.room)
	}
	file, err := devfile.Read(d.env.DataDir)
	if err != nil {
		return devfile.Host{}, err
	}
	name := resp.GetHosts()[at].GetName()
	if host, ok := file.Host(name); ok {
		return host, nil
	}
	return devfile.Host{}, fmt.Errorf("room %s is on host %s, which `roomd dev` did not start", d.room, name)
}

func scores(reports []bots.Report) string {
	each := make([]string, len(reports))
	for i, report := range reports {
		each[i] = fmt.Sprint(report.Score)
	}
	return strings.Join(each, " ")
}
