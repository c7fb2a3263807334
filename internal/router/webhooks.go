package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/cluster/webhook"
	"github.com/roomd-dev/roomd/internal/cluster/webhook/signed"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const defaultOverlap = 24 * time.Hour

type webhookService struct {
	roomdv1.UnimplementedWebhookServiceServer
	*Router
}

func (s webhookService) AddWebhook(ctx context.Context, req *roomdv1.AddWebhookRequest) (*roomdv1.AddWebhookResponse, error) {
	name := req.GetName()
	if err := cmp.Or(webhook.CheckName(name), signed.CheckURL(req.GetUrl(), req.GetPrivateNetwork()), limits.CheckSize("the type", len(req.GetType()), limits.Text)); err != nil {
		return nil, invalid(err)
	}
	if req.GetType() != "" { // a mistyped filter would pass over every event, and look healthy
		if _, err := s.findType(ctx, req.GetType()); err != nil {
			return nil, err
		}
	}
	all, err := s.store.Webhooks(ctx)
	if err != nil {
		return nil, unavailable(err)
	}
	if len(all) >= limits.Webhooks && !slices.ContainsFunc(all, func(hook *clusterpb.Webhook) bool { return hook.GetName() == name }) {
		return nil, apierr.New(apierr.Refused, "there are %d webhooks, which is the limit: remove one first", len(all))
	}
	oldest, start, err := s.events.EventBounds(ctx)
	if err != nil {
		return nil, unavailable(err)
	}
	if req.GetFromOldest() {
		start = oldest
	}
	added := &clusterpb.Webhook{Name: name, Url: req.GetUrl(), Type: req.GetType(), Secret: signed.NewSecret(), CreatedAt: timestamppb.Now(), Cursor: start.String()}
	hook, err := s.store.ChangeWebhook(ctx, name, func(old *clusterpb.Webhook) (*clusterpb.Webhook, error) { return cmp.Or(old, added), nil })
	switch {
	case err != nil:
		return nil, unavailable(err)
	case hook == added:
		s.cfg.Log.Info("webhook added", "webhook", name, "by", caller(ctx).Subject)
		return &roomdv1.AddWebhookResponse{Webhook: s.describeWebhooks(ctx, hook)[0], Secret: hook.GetSecret()}, nil
	case hook.GetType() != req.GetType():
		return nil, apierr.New(apierr.Refused, "webhook %s exists with another type: choose another name, or remove it first", name)
	case hook.GetUrl() != req.GetUrl():
		return nil, apierr.New(apierr.Refused, "webhook %s exists with another URL: move it with roomd webhooks set-url, which keeps its place and its secret", name)
	}
	return &roomdv1.AddWebhookResponse{Webhook: s.describeWebhooks(ctx, hook)[0]}, nil
}

func (s webhookService) ListWebhooks(ctx context.Context, _ *roomdv1.ListWebhooksRequest) (*roomdv1.ListWebhooksResponse, error) {
	hooks, err := s.store.Webhooks(ctx)
	if err != nil {
		return nil, unavailable(err)
	}
	return &roomdv1.ListWebhooksResponse{Webhooks: s.describeWebhooks(ctx, hooks...)}, nil
}

func (s webhookService) RemoveWebhook(ctx context.Context, req *roomdv1.RemoveWebhookRequest) (*roomdv1.RemoveWebhookResponse, error) {
	_, err := s.replaceWebhook(ctx, req.GetName(), "webhook removed", func(*clusterpb.Webhook) (*clusterpb.Webhook, error) { return nil, nil })
	return &roomdv1.RemoveWebhookResponse{}, err
}

func (s webhookService) PauseWebhook(ctx context.Context, req *roomdv1.PauseWebhookRequest) (*roomdv1.PauseWebhookResponse, error) {
	shown, err := s.editWebhook(ctx, req.GetName(), "webhook paused", func(hook *clusterpb.Webhook) error {
		hook.Paused = true
		return nil
	})
	return &roomdv1.PauseWebhookResponse{Webhook: shown}, err
}

func (s webhookService) ResumeWebhook(ctx context.Context, req *roomdv1.ResumeWebhookRequest) (*roomdv1.ResumeWebhookResponse, error) {
	var secret string
	shown, err := s.editWebhook(ctx, req.GetName(), "webhook resumed", func(hook *clusterpb.Webhook) error {
		if hook.GetUrlRedacted() {
			return fmt.Errorf("the backup held no keys, so the URL of webhook %[1]s lacks its login or query: first run roomd webhooks set-url %[1]s URL", hook.GetName())
		}
		if hook.Paused, secret = false, ""; hook.GetSecret() == "" {
			secret = signed.NewSecret()
			hook.Secret = secret
		}
		return nil
	})
	return &roomdv1.ResumeWebhookResponse{Webhook: shown, Secret: secret}, err
}

func (s webhookService) SetWebhookUrl(ctx context.Context, req *roomdv1.SetWebhookUrlRequest) (*roomdv1.SetWebhookUrlResponse, error) {
	shown, err := s.editWebhook(ctx, req.GetName(), "webhook moved", func(hook *clusterpb.Webhook) error {
		hook.Url, hook.UrlRedacted = req.GetUrl(), false
		return signed.CheckURL(req.GetUrl(), req.GetPrivateNetwork())
	})
	return &roomdv1.SetWebhookUrlResponse{Webhook: shown}, err
}

func (s webhookService) RotateWebhookSecret(ctx context.Context, req *roomdv1.RotateWebhookSecretRequest) (*roomdv1.RotateWebhookSecretResponse, error) {
	secret, overlap := signed.NewSecret(), defaultOverlap
	if req.GetOverlap() != nil {
		overlap = req.GetOverlap().AsDuration()
	}
	shown, err := s.editWebhook(ctx, req.GetName(), "webhook's secret rotated", func(hook *clusterpb.Webhook) error {
		return webhook.Rotate(hook, secret, time.Now(), overlap)
	})
	return &roomdv1.RotateWebhookSecretResponse{Webhook: shown, Secret: secret}, err
}

func (s webhookService) SkipWebhookEvent(ctx context.Context, req *roomdv1.SkipWebhookEventRequest) (*roomdv1.SkipWebhookEventResponse, error) {
	shown, err := s.editWebhook(ctx, req.GetName(), "webhook's event skipped", func(hook *clusterpb.Webhook) error {
		return webhook.Skip(hook, req.GetEventId())
	}, "event", req.GetEventId())
	return &roomdv1.SkipWebhookEventResponse{Webhook: shown}, err
}

// editWebhook changes an endpoint in place, and describes it. An error from edit means that the request is invalid.
func (r *Router) editWebhook(ctx context.Context, name, done string, edit func(*clusterpb.Webhook) error, logged ...any) (*roomdv1.Webhook, error) {
	hook, err := r.replaceWebhook(ctx, name, done, func(hook *clusterpb.Webhook) (*clusterpb.Webhook, error) {
		if err := edit(hook); err != nil {
			return nil, invalid(err)
		}
		return hook, nil
	}, logged...)
	if err != nil {
		return nil, err
	}
	return r.describeWebhooks(ctx, hook)[0], nil
}

// replaceWebhook changes an endpoint that must exist, and logs who did it.
func (r *Router) replaceWebhook(ctx context.Context, name, done string, change func(*clusterpb.Webhook) (*clusterpb.Webhook, error), logged ...any) (*clusterpb.Webhook, error) {
	if err := webhook.CheckName(name); err != nil {
		return nil, invalid(err)
	}
	hook, err := r.store.ChangeWebhook(ctx, name, func(hook *clusterpb.Webhook) (*clusterpb.Webhook, error) {
		if hook == nil {
			return nil, apierr.New(apierr.NotFound, "there is no webhook %s", name)
		}
		return change(hook)
	})
	if _, refused := errors.AsType[*apierr.Error](err); refused {
		return nil, err
	} else if err != nil {
		return nil, unavailable(err)
	}
	r.cfg.Log.With("webhook", name, "by", caller(ctx).Subject).Info(done, logged...)
	return hook, nil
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
