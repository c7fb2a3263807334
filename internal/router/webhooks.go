package router

import (
	"context"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/cluster/webhook"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

type webhookService struct {
	roomdv1.UnimplementedWebhookServiceServer
	*Router
}

func (s webhookService) endpoints() endpoints { return endpoints{s.store.Webhooks(), s.cfg.Log} }

func (s webhookService) AddWebhook(ctx context.Context, req *roomdv1.AddWebhookRequest) (*roomdv1.AddWebhookResponse, error) {
	name := req.GetName()
	if err := s.endpoints().checkNew(ctx, name, req.GetUrl(), req.GetPrivateNetwork(), limits.Webhooks); err != nil {
		return nil, err
	}
	if err := limits.CheckSize("the type", len(req.GetType()), limits.Text); err != nil {
		return nil, invalid(err)
	}
	if req.GetType() != "" { // a mistyped filter would pass over every event, and look healthy
		if _, err := s.findType(ctx, req.GetType()); err != nil {
			return nil, err
		}
	}
	oldest, start, err := s.events.EventBounds(ctx)
	if err != nil {
		return nil, unavailable(err)
	}
	if req.GetFromOldest() {
		start = oldest
	}
	hook, secret, err := s.endpoints().add(ctx, &clusterpb.Webhook{Name: name, Url: req.GetUrl(), Type: req.GetType(), Cursor: start.String()})
	switch {
	case err != nil:
		return nil, err
	case hook.GetType() != req.GetType():
		return nil, apierr.New(apierr.Refused, "webhook %s exists with another type: choose another name, or remove it first", name)
	case hook.GetUrl() != req.GetUrl():
		return nil, apierr.New(apierr.Refused, "webhook %s exists with another URL: move it with roomd webhooks set-url, which keeps its place and its secret", name)
	}
	return &roomdv1.AddWebhookResponse{Webhook: s.describeWebhook(ctx, hook), Secret: secret}, nil
}

func (s webhookService) ListWebhooks(ctx context.Context, _ *roomdv1.ListWebhooksRequest) (*roomdv1.ListWebhooksResponse, error) {
	hooks, err := s.endpoints().List(ctx)
	if err != nil {
		return nil, unavailable(err)
	}
	return &roomdv1.ListWebhooksResponse{Webhooks: s.describeWebhooks(ctx, hooks...)}, nil
}

func (s webhookService) RemoveWebhook(ctx context.Context, req *roomdv1.RemoveWebhookRequest) (*roomdv1.RemoveWebhookResponse, error) {
	return &roomdv1.RemoveWebhookResponse{}, s.endpoints().remove(ctx, req.GetName())
}

func (s webhookService) PauseWebhook(ctx context.Context, req *roomdv1.PauseWebhookRequest) (*roomdv1.PauseWebhookResponse, error) {
	hook, err := s.endpoints().pause(ctx, req.GetName())
	return &roomdv1.PauseWebhookResponse{Webhook: s.describeWebhook(ctx, hook)}, err
}

func (s webhookService) ResumeWebhook(ctx context.Context, req *roomdv1.ResumeWebhookRequest) (*roomdv1.ResumeWebhookResponse, error) {
	hook, secret, err := s.endpoints().resume(ctx, req.GetName())
	return &roomdv1.ResumeWebhookResponse{Webhook: s.describeWebhook(ctx, hook), Secret: secret}, err
}

func (s webhookService) SetWebhookUrl(ctx context.Context, req *roomdv1.SetWebhookUrlRequest) (*roomdv1.SetWebhookUrlResponse, error) {
	hook, err := s.endpoints().setURL(ctx, req.GetName(), req.GetUrl(), req.GetPrivateNetwork())
	return &roomdv1.SetWebhookUrlResponse{Webhook: s.describeWebhook(ctx, hook)}, err
}

func (s webhookService) RotateWebhookSecret(ctx context.Context, req *roomdv1.RotateWebhookSecretRequest) (*roomdv1.RotateWebhookSecretResponse, error) {
	hook, err := s.endpoints().rotate(ctx, req.GetName(), req.GetOverlap())
	return &roomdv1.RotateWebhookSecretResponse{Webhook: s.describeWebhook(ctx, hook), Secret: hook.GetSecret()}, err
}

func (s webhookService) SkipWebhookEvent(ctx context.Context, req *roomdv1.SkipWebhookEventRequest) (*roomdv1.SkipWebhookEventResponse, error) {
	hook, err := s.endpoints().edit(ctx, req.GetName(), "'s event skipped", func(hook *clusterpb.Webhook) error {
		return webhook.Skip(hook, req.GetEventId())
	}, "event", req.GetEventId())
	return &roomdv1.SkipWebhookEventResponse{Webhook: s.describeWebhook(ctx, hook)}, err
}

// describeWebhook gives nil for nil, which is what a change that failed returns.
func (r *Router) describeWebhook(ctx context.Context, hook *clusterpb.Webhook) *roomdv1.Webhook {
	if hook == nil {
		return nil
	}
	return r.describeWebhooks(ctx, hook)[0]
}

// describeWebhooks works without NATS too, and then leaves out how many events wait.
func (r *Router) describeWebhooks(ctx context.Context, hooks ...*clusterpb.Webhook) []*roomdv1.Webhook {
	if len(hooks) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	oldest, newest, err := r.events.EventBounds(ctx)
	shown := make([]*roomdv1.Webhook, len(hooks))
	for i, hook := range hooks {
		if shown[i] = webhook.Describe(hook, time.Now()); err == nil {
			shown[i].Waiting = new(webhook.Waiting(hook, oldest, newest))
		}
	}
	return shown
}
