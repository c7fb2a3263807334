package cli

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/words"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

type backendsCommands struct {
	Add    backendsAddCommand    `cmd:"" help:"Map a name to a URL, and print the secret that signs calls to it."`
	List   backendsListCommand   `cmd:"" help:"List the backends, and how calls to each are going."`
	Pause  backendsPauseCommand  `cmd:"" help:"Stop calls. Each waits until its time-out."`
	Resume backendsResumeCommand `cmd:"" help:"Let calls go again."`
	SetURL backendsSetURLCommand `cmd:"" help:"Move a backend, keeping its secret." name:"set-url"`
	Rotate backendsRotateCommand `cmd:"" help:"Print a new secret. For a while, the old one signs as well."`
	Remove backendsRemoveCommand `cmd:"" help:"Forget a backend and its secret. Calls to it then fail at once."`
}

type backendName struct {
	Name string `arg:"" help:"The name by which games call it."`
}

type backendsAddCommand struct {
	backendName `embed:""`
	webhookURL  `embed:""`
}

func (c *backendsAddCommand) Run(ctx context.Context, env *Env) error {
	resp, err := callOnce(ctx, env, roomdv1.NewBackendServiceClient, roomdv1.BackendServiceClient.AddBackend,
		&roomdv1.AddBackendRequest{Name: c.Name, Url: c.URL, PrivateNetwork: c.PrivateNetwork})
	switch {
	case err != nil:
		return err
	case resp.GetSecret() == "":
		return env.printBackend(resp.GetBackend(), "", "exists already, and keeps its secret; roomd backends rotate makes another")
	}
	return env.printBackend(resp.GetBackend(), resp.GetSecret(), "is added")
}

type backendsPauseCommand struct {
	backendName `embed:""`
}

func (c *backendsPauseCommand) Run(ctx context.Context, env *Env) error {
	resp, err := callOnce(ctx, env, roomdv1.NewBackendServiceClient, roomdv1.BackendServiceClient.PauseBackend, &roomdv1.PauseBackendRequest{Name: c.Name})
	if err != nil {
		return err
	}
	return env.printBackend(resp.GetBackend(), "", "is paused")
}

type backendsResumeCommand struct {
	backendName `embed:""`
}

func (c *backendsResumeCommand) Run(ctx context.Context, env *Env) error {
	resp, err := callOnce(ctx, env, roomdv1.NewBackendServiceClient, roomdv1.BackendServiceClient.ResumeBackend, &roomdv1.ResumeBackendRequest{Name: c.Name})
	if err != nil {
		return err
	}
	return env.printBackend(resp.GetBackend(), resp.GetSecret(), "is resumed")
}

type backendsSetURLCommand struct {
	backendName `embed:""`
	webhookURL  `embed:""`
}

func (c *backendsSetURLCommand) Run(ctx context.Context, env *Env) error {
	resp, err := callOnce(ctx, env, roomdv1.NewBackendServiceClient, roomdv1.BackendServiceClient.SetBackendUrl,
		&roomdv1.SetBackendUrlRequest{Name: c.Name, Url: c.URL, PrivateNetwork: c.PrivateNetwork})
	if err != nil {
		return err
	}
	return env.printBackend(resp.GetBackend(), "", "is now at "+resp.GetBackend().GetUrl())
}

type backendsRotateCommand struct {
	backendName `embed:""`
	Overlap     time.Duration `help:"The longest that earlier secrets go on signing." default:"24h"`
}

func (c *backendsRotateCommand) Run(ctx context.Context, env *Env) error {
	resp, err := callOnce(ctx, env, roomdv1.NewBackendServiceClient, roomdv1.BackendServiceClient.RotateBackendSecret,
		&roomdv1.RotateBackendSecretRequest{Name: c.Name, Overlap: durationpb.New(c.Overlap)})
	if err != nil {
		return err
	}
	return env.printBackend(resp.GetBackend(), resp.GetSecret(), rotated(resp.GetBackend().GetOldSecretUntil() != nil, c.Overlap))
}

type backendsRemoveCommand struct {
	backendName `embed:""`
}

func (c *backendsRemoveCommand) Run(ctx context.Context, env *Env) error {
	_, err := callOnce(ctx, env, roomdv1.NewBackendServiceClient, roomdv1.BackendServiceClient.RemoveBackend, &roomdv1.RemoveBackendRequest{Name: c.Name})
	switch {
	case err != nil:
		return err
	case env.JSON:
		return env.printJSON(map[string]string{"name": c.Name})
	}
	return env.printLines("Backend " + c.Name + " is removed.")
}

type backendsListCommand struct{}

func (*backendsListCommand) Run(ctx context.Context, env *Env) error {
	resp, err := callOnce(ctx, env, roomdv1.NewBackendServiceClient, roomdv1.BackendServiceClient.ListBackends, &roomdv1.ListBackendsRequest{})
	if err != nil {
		return err
	}
	views, table := []backendView{}, [][]string{{"NAME", "STATE", "ANSWERED", "URL"}}
	var notes []string
	now := time.Now()
	for _, backend := range resp.GetBackends() {
		v, answered := viewBackend(backend), ""
		if !v.AnsweredAt.IsZero() {
			answered = age(now, v.AnsweredAt) + " ago"
		}
		if !v.FailedAt.IsZero() {
			notes = append(notes, fmt.Sprintf("%s: last failed %s ago: %s", v.Name, age(now, v.FailedAt), v.Error))
		}
		if !v.OldSecretUntil.IsZero() {
			notes = append(notes, fmt.Sprintf("%s: an old secret signs too, for %s more", v.Name, age(v.OldSecretUntil, now)))
		}
		views, table = append(views, v), append(table, []string{v.Name, v.State, answered, v.URL})
	}
	if err := env.print(views, table); err != nil || env.JSON {
		return err
	}
	return env.printLines(notes...)
}

type backendView struct {
	Name           string    `json:"name"`
	URL            string    `json:"url"`
	State          string    `json:"state"`
	Secret         string    `json:"secret,omitempty"`
	OldSecretUntil time.Time `json:"oldSecretUntil,omitzero"`
	AnsweredAt     time.Time `json:"answeredAt,omitzero"`
	FailedAt       time.Time `json:"failedAt,omitzero"`
	Error          string    `json:"error,omitempty"`
}

func viewBackend(backend *roomdv1.Backend) backendView {
	status := backend.GetStatus()
	return backendView{
		Name: backend.GetName(), URL: backend.GetUrl(), State: words.Of(backend.GetState()), OldSecretUntil: timeOrZero(backend.GetOldSecretUntil()),
		AnsweredAt: timeOrZero(status.GetAnsweredAt()), FailedAt: timeOrZero(status.GetFailedAt()), Error: status.GetError(),
	}
}

func (e *Env) printBackend(backend *roomdv1.Backend, secret, done string) error {
	view := viewBackend(backend)
	view.Secret = secret
	return e.printEndpoint(view, secret, fmt.Sprintf("Backend %s %s.", backend.GetName(), done))
}
