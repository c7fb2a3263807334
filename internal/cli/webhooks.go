package cli

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/words"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

type webhooksCommands struct {
	Add    webhooksAddCommand    `cmd:"" help:"Post every event to a URL, and print the secret that signs them."`
	List   webhooksListCommand   `cmd:"" help:"List the endpoints, and how delivery to each is going."`
	Pause  webhooksPauseCommand  `cmd:"" help:"Stop delivery. Events wait for as long as the cluster keeps them."`
	Resume webhooksResumeCommand `cmd:"" help:"Go on from where delivery stopped."`
	SetURL webhooksSetURLCommand `cmd:"" help:"Move an endpoint, keeping its secret and its place." name:"set-url"`
	Rotate webhooksRotateCommand `cmd:"" help:"Print a new secret. For a while, the old one signs as well."`
	Skip   webhooksSkipCommand   `cmd:"" help:"Give up on one failing event, so that its room's later events can go."`
	Remove webhooksRemoveCommand `cmd:"" help:"Forget an endpoint, with its secret and its place."`
}

type webhookName struct {
	Name string `arg:"" help:"The endpoint's name."`
}

type webhookURL struct {
	URL            string `arg:"" help:"An https URL, or an http one on loopback." name:"url"`
	PrivateNetwork bool   `help:"Allow http beyond loopback, since nobody else can read the network on the way."`
}

type webhooksAddCommand struct {
	webhookName `embed:""`
	webhookURL  `embed:""`
	Type        string `help:"Only events of rooms of this type." placeholder:"TYPE"`
	FromOldest  bool   `help:"Begin with the oldest event kept, and not with the next to come."`
}

func (c *webhooksAddCommand) Run(ctx context.Context, env *Env) error {
	resp, err := callOnce(ctx, env, roomdv1.NewWebhookServiceClient, roomdv1.WebhookServiceClient.AddWebhook,
		&roomdv1.AddWebhookRequest{Name: c.Name, Url: c.URL, Type: c.Type, FromOldest: c.FromOldest, PrivateNetwork: c.PrivateNetwork})
	switch {
	case err != nil:
		return err
	case resp.GetSecret() == "":
		return env.printWebhook(resp.GetWebhook(), "", "exists already, and keeps its place and its secret; roomd webhooks rotate makes another")
	}
	return env.printWebhook(resp.GetWebhook(), resp.GetSecret(), "is added")
}

type webhooksPauseCommand struct {
	webhookName `embed:""`
}

func (c *webhooksPauseCommand) Run(ctx context.Context, env *Env) error {
	resp, err := callOnce(ctx, env, roomdv1.NewWebhookServiceClient, roomdv1.WebhookServiceClient.PauseWebhook, &roomdv1.PauseWebhookRequest{Name: c.Name})
	if err != nil {
		return err
	}
	return env.printWebhook(resp.GetWebhook(), "", "is paused")
}

type webhooksResumeCommand struct {
	webhookName `embed:""`
}

func (c *webhooksResumeCommand) Run(ctx context.Context, env *Env) error {
	resp, err := callOnce(ctx, env, roomdv1.NewWebhookServiceClient, roomdv1.WebhookServiceClient.ResumeWebhook, &roomdv1.ResumeWebhookRequest{Name: c.Name})
	if err != nil {
		return err
	}
	return env.printWebhook(resp.GetWebhook(), resp.GetSecret(), "is resumed")
}

type webhooksSetURLCommand struct {
	webhookName `embed:""`
	webhookURL  `embed:""`
}

func (c *webhooksSetURLCommand) Run(ctx context.Context, env *Env) error {
	resp, err := callOnce(ctx, env, roomdv1.NewWebhookServiceClient, roomdv1.WebhookServiceClient.SetWebhookUrl,
		&roomdv1.SetWebhookUrlRequest{Name: c.Name, Url: c.URL, PrivateNetwork: c.PrivateNetwork})
	if err != nil {
		return err
	}
	return env.printWebhook(resp.GetWebhook(), "", "is now at "+resp.GetWebhook().GetUrl())
}

type webhooksRotateCommand struct {
	webhookName `embed:""`
	Overlap     time.Duration `help:"The longest that earlier secrets go on signing." default:"24h"`
}

func (c *webhooksRotateCommand) Run(ctx context.Context, env *Env) error {
	resp, err := callOnce(ctx, env, roomdv1.NewWebhookServiceClient, roomdv1.WebhookServiceClient.RotateWebhookSecret,
		&roomdv1.RotateWebhookSecretRequest{Name: c.Name, Overlap: durationpb.New(c.Overlap)})
	if err != nil {
		return err
	}
	return env.printWebhook(resp.GetWebhook(), resp.GetSecret(), rotated(resp.GetWebhook().GetOldSecretUntil() != nil, c.Overlap))
}

func rotated(oldSigns bool, overlap time.Duration) string {
	if oldSigns {
		return "signs with its old secret too, for " + words.Duration(overlap)
	}
	return "no longer signs with its old secret"
}

type webhooksSkipCommand struct {
	webhookName `embed:""`
	Event       string `arg:"" help:"The id of an event that roomd webhooks list shows as failing."`
}

func (c *webhooksSkipCommand) Run(ctx context.Context, env *Env) error {
	resp, err := callOnce(ctx, env, roomdv1.NewWebhookServiceClient, roomdv1.WebhookServiceClient.SkipWebhookEvent,
		&roomdv1.SkipWebhookEventRequest{Name: c.Name, EventId: c.Event})
	if err != nil {
		return err
	}
	return env.printWebhook(resp.GetWebhook(), "", "will not get event "+c.Event)
}

type webhooksRemoveCommand struct {
	webhookName `embed:""`
}

func (c *webhooksRemoveCommand) Run(ctx context.Context, env *Env) error {
	_, err := callOnce(ctx, env, roomdv1.NewWebhookServiceClient, roomdv1.WebhookServiceClient.RemoveWebhook, &roomdv1.RemoveWebhookRequest{Name: c.Name})
	switch {
	case err != nil:
		return err
	case env.JSON:
		return env.printJSON(map[string]string{"name": c.Name})
	}
	return env.printLines("Webhook " + c.Name + " is removed.")
}

func (e *Env) printWebhook(hook *roomdv1.Webhook, secret, done string) error {
	view := viewWebhook(hook)
	view.Secret = secret
	return e.printEndpoint(view, secret, fmt.Sprintf("Webhook %s %s.", hook.GetName(), done))
}

// printEndpoint says what was done. A new secret is alone on standard output, so that a script can keep it.
func (e *Env) printEndpoint(view any, secret, said string) error {
	if e.JSON {
		return e.printJSON(view)
	}
	said = escape(said)
	if secret == "" {
		_, err := fmt.Fprintln(e.Stderr, said)
		return err
	}
	_, _ = fmt.Fprintln(e.Stderr, said, "Keep this secret, which is not shown again:")
	return e.printLines(secret)
}
