package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/alecthomas/kong"

	"github.com/roomd-dev/roomd/games"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/sdk/client"
)

// leaveTimeout is how long an interrupted player waits for the room to confirm the leave.
const leaveTimeout = 2 * time.Second

type playCommand struct {
	Room      string   `help:"Join the room with this id." placeholder:"ID"`
	Key       string   `help:"Join the open room with this key." placeholder:"KEY"`
	Type      string   `help:"Join a room of this type, or create one." placeholder:"TYPE"`
	Property  []string `help:"With --type, a property that the room must have. Repeat for more." placeholder:"NAME=VALUE" sep:"none"`
	Actor     string   `help:"Who plays (default: a player token's own actor)." placeholder:"NAME"`
	Spectator bool     `help:"Only watch."`
}

func (*playCommand) Help() string {
	return `Each line of standard input is a command, such as {"name":"add","body":{"n":1}}. ` +
		`Events print as JSON lines until the room closes or you interrupt.`
}

// Run plays until the session ends or ctx does.
func (c *playCommand) Run(ctx context.Context, env *Env, parsed *kong.Context) error {
	c.normalize(parsed)
	properties, err := c.check()
	if err != nil {
		return err
	}
	target, err := env.Target()
	if err != nil {
		return err
	}
	// The player's client closes first, since its tokens may come from this one.
	holder, err := client.Dial(target.options())
	if err != nil {
		return err
	}
	defer holder.Close()
	options, err := c.identity(holder, target)
	if err != nil {
		return err
	}
	player, err := client.Dial(options)
	if err != nil {
		return err
	}
	defer player.Close()

	joining, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	late := time.AfterFunc(env.Timeout, func() { cancel(fmt.Errorf("--timeout of %s passed", env.Timeout)) })
	defer late.Stop()
	// A large view may take longer than --timeout, as long as it keeps arriving.
	session, err := c.join(joining, player, properties, func(float64) { late.Reset(env.Timeout) })
	switch {
	case err == nil:
		return playSession(ctx, env, session)
	case ctx.Err() != nil:
		return nil
	default:
		return fmt.Errorf("join: %w", err)
	}
}

// normalize lets a room named on the command line win over another that the environment names.
func (c *playCommand) normalize(parsed *kong.Context) {
	if !onCommandLine(parsed, "room") && !onCommandLine(parsed, "key") && !onCommandLine(parsed, "type") {
		return
	}
	for name, value := range map[string]*string{"room": &c.Room, "key": &c.Key, "type": &c.Type} {
		if !onCommandLine(parsed, name) {
			*value = ""
		}
	}
	if c.Type == "" && !onCommandLine(parsed, "property") {
		c.Property = nil
	}
}

func (c *playCommand) check() (properties map[string]string, err error) {
	given := 0
	for _, flag := range []string{c.Room, c.Key, c.Type} {
		if flag != "" {
			given++
		}
	}
	switch {
	case given != 1:
		return nil, errors.New("name the room with exactly one of --room, --key and --type")
	case len(c.Property) > 0 && c.Type == "":
		return nil, errors.New("--property goes with --type")
	}
	return parseProperties(c.Property)
}

// identity returns the options of a client that plays as the actor.
func (c *playCommand) identity(holder *client.Client, target Target) (client.Options, error) {
	options := client.Options{Addrs: target.Addrs, TLS: target.TLS}
	claims, err := auth.Peek(target.Token)
	switch {
	case err == nil && claims.Issued && (c.Actor == "" || c.Actor == claims.Subject):
		options.Token = target.Token // only the router knows which of its scopes count
	case err == nil && (claims.Scope == auth.Operator || claims.Scope == auth.Backend):
		if c.Actor == "" {
			return options, errors.New("--actor is needed: say who plays")
		}
		var grant client.TokenOptions
		if c.Type != "" {
			grant.Types = []string{c.Type}
		}
		options.TokenSource = func(ctx context.Context) (string, error) { return holder.PlayerToken(ctx, c.Actor, grant) }
	case err == nil && claims.Scope == auth.Player && c.Actor != "" && c.Actor != claims.Subject:
		return options, fmt.Errorf("--actor is %q, but the token is for %q", c.Actor, claims.Subject)
	default:
		options.Token = target.Token // the router checks it
	}
	return options, nil
}

func (c *playCommand) join(ctx context.Context, player *client.Client, properties map[string]string, progress func(float64)) (*client.Session, error) {
	options := client.JoinOptions{Spectator: c.Spectator, Games: games.All(), Progress: progress}
	switch {
	case c.Room != "":
		return player.Join(ctx, c.Room, options)
	case c.Key != "":
		return player.JoinKey(ctx, c.Key, options)
	default:
		session, err := player.JoinOrCreate(ctx, client.RoomFilter{Type: c.Type, Properties: properties}, options)
		if errors.Is(err, client.ErrUnknownType) {
			// The router offers only the types that the token grants, and ours may grant only this one.
			err = fmt.Errorf("%w (see roomd types list)", err)
		}
		return session, err
	}
}

// playSession sends standard input and prints events, and leaves the room if it must stop first.
func playSession(interrupt context.Context, env *Env, session *client.Session) error {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, stop := context.WithCancel(interrupt)
	defer stop()
	helpers.Go(func() {
		sendLines(ctx, env, session)
		<-ctx.Done()
		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
		defer cancel()
		if err := session.Leave(leaving); err != nil && interrupt.Err() != nil {
			report(env.Stderr, fmt.Errorf("%w: the seat may be held until its grace ends", err))
		}
	})
	for event := range session.Events(context.WithoutCancel(ctx)) {
		for _, line := range eventLines(event) {
			if err := env.printJSON(line); err != nil {
				return err
			}
		}
	}
	if err := session.Err(); interrupt.Err() == nil && !errors.Is(err, client.ErrRoomClosed) {
		return fmt.Errorf("play in room %s: %w", session.RoomID(), err)
	}
	return nil
}
