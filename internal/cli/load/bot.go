package load

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/sdk/client"
)

// inputTimeout is how long to wait for an update that shows the last inputs. Unlike
// commands, they may be lost.
const inputTimeout = time.Second

type bot struct {
	client  *client.Client
	session *client.Session
	changed task.Signal   // raised when the meter has changed
	over    chan struct{} // closed once the session's last event is counted

	mu    sync.Mutex // held across a send, so that its answer finds it noted
	meter meter
}

func (b *bot) watch() {
	defer close(b.over)
	for event := range b.session.Events(context.Background()) {
		b.mu.Lock()
		b.meter.observe(event, time.Now())
		b.mu.Unlock()
		b.changed.Raise()
	}
}

// repeat follows a script until ctx or the session ends.
func (b *bot) repeat(ctx context.Context, script Script, send func(Action) error) error {
	if len(script.Actions) == 0 {
		return nil
	}
	period := time.Duration(float64(time.Second) / script.Rate)
	ticker := time.NewTicker(1 + rand.N(period)) // real players are not in step
	defer ticker.Stop()
	for i := 0; ; i++ {
		select {
		case <-ctx.Done():
			return nil
		case <-b.over:
			return nil
		case <-ticker.C:
		}
		if i == 0 {
			ticker.Reset(period)
		}
		action := script.Actions[i%len(script.Actions)]
		if err := send(action); err != nil && b.session.Err() == nil {
			return fmt.Errorf("send %q: %w", action.Name, err)
		}
	}
}

func (b *bot) input(action Action) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	seq, err := b.session.Input(action.Name, value(action.Body))
	if err == nil {
		b.meter.input(seq, time.Now())
	}
	return err
}

func (b *bot) command(action Action) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	command, err := b.session.Command(action.Name, value(action.Body))
	switch {
	case errors.Is(err, client.ErrLimit):
		b.meter.tally.add(func(s *Summary) { s.Commands.Skipped++ })
		return nil
	case err == nil:
		b.meter.command(command.Seq, time.Now())
	}
	return err
}

// awaitOutcomes waits for the outcome of what the bot has sent.
func (b *bot) awaitOutcomes(ctx context.Context) {
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.meter.tally.add(func(*Summary) { b.meter.stop(time.Now()) })
	}()
	for {
		b.mu.Lock()
		commands, inputsUntil := len(b.meter.unstored) > 0, time.Time{}
		if n := len(b.meter.inputs); n > 0 {
			inputsUntil = b.meter.inputs[n-1].at.Add(inputTimeout)
		}
		b.mu.Unlock()
		if !commands && time.Now().After(inputsUntil) {
			return
		}
		select {
		case <-b.changed:
		case <-time.After(inputTimeout):
		case <-b.over:
			return
		case <-ctx.Done():
			return
		}
	}
}
