package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/cluster/webhook"
	"github.com/roomd-dev/roomd/internal/cluster/webhook/signed"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
)

const defaultOverlap = 24 * time.Hour

// endpoints is what operators do alike to webhooks and to backends. It logs who made each change.
type endpoints struct {
	presence.Endpoints
	log *slog.Logger
}

// checkNew refuses an endpoint that cannot be added.
func (e endpoints) checkNew(ctx context.Context, name, url string, privateNetwork bool, limit int) error {
	if err := cmp.Or(webhook.CheckName(e.Noun, name), signed.CheckURL(url, privateNetwork)); err != nil {
		return invalid(err)
	}
	all, err := e.List(ctx)
	if err != nil {
		return unavailable(err)
	}
	if len(all) >= limit && !slices.ContainsFunc(all, func(hook *clusterpb.Webhook) bool { return hook.GetName() == name }) {
		return apierr.New(apierr.Refused, "there are %d %ss, which is the limit: remove one first", len(all), e.Noun)
	}
	return nil
}

// add stores an endpoint with a new secret. If the name is taken, it returns that endpoint and no secret.
func (e endpoints) add(ctx context.Context, added *clusterpb.Webhook) (stored *clusterpb.Webhook, secret string, err error) {
	added.Secret, added.CreatedAt = signed.NewSecret(), timestamppb.Now()
	stored, err = e.Change(ctx, added.GetName(), func(old *clusterpb.Webhook) (*clusterpb.Webhook, error) { return cmp.Or(old, added), nil })
	if err != nil {
		return nil, "", unavailable(err)
	}
	if stored != added {
		return stored, "", nil
	}
	e.log.Info(e.Noun+" added", e.Noun, added.GetName(), "by", caller(ctx).Subject)
	return stored, stored.GetSecret(), nil
}

func (e endpoints) remove(ctx context.Context, name string) error {
	_, err := e.replace(ctx, name, " removed", func(*clusterpb.Webhook) (*clusterpb.Webhook, error) { return nil, nil })
	return err
}

func (e endpoints) pause(ctx context.Context, name string) (*clusterpb.Webhook, error) {
	return e.edit(ctx, name, " paused", func(hook *clusterpb.Webhook) error {
		hook.Paused = true
		return nil
	})
}

// resume makes a secret for an endpoint that was restored without one.
func (e endpoints) resume(ctx context.Context, name string) (resumed *clusterpb.Webhook, secret string, err error) {
	resumed, err = e.edit(ctx, name, " resumed", func(hook *clusterpb.Webhook) error {
		if hook.GetUrlRedacted() {
			return fmt.Errorf("the backup held no keys, so the URL of %[1]s %[2]s lacks its login or query: first run roomd %[1]ss set-url %[2]s URL", e.Noun, name)
		}
		if hook.Paused, secret = false, ""; hook.GetSecret() == "" {
			secret = signed.NewSecret()
			hook.Secret = secret
		}
		return nil
	})
	return resumed, secret, err
}

func (e endpoints) setURL(ctx context.Context, name, url string, privateNetwork bool) (*clusterpb.Webhook, error) {
	return e.edit(ctx, name, " moved", func(hook *clusterpb.Webhook) error {
		hook.Url, hook.UrlRedacted = url, false
		return signed.CheckURL(url, privateNetwork)
	})
}

func (e endpoints) rotate(ctx context.Context, name string, asked *durationpb.Duration) (*clusterpb.Webhook, error) {
	secret, overlap := signed.NewSecret(), defaultOverlap
	if asked != nil {
		overlap = asked.AsDuration()
	}
	return e.edit(ctx, name, "'s secret rotated", func(hook *clusterpb.Webhook) error {
		return webhook.Rotate(hook, secret, time.Now(), overlap)
	})
}

// edit changes an endpoint in place. An error from change means that the request is invalid.
func (e endpoints) edit(ctx context.Context, name, done string, change func(*clusterpb.Webhook) error, logged ...any) (*clusterpb.Webhook, error) {
	return e.replace(ctx, name, done, func(hook *clusterpb.Webhook) (*clusterpb.Webhook, error) {
		if err := change(hook); err != nil {
			return nil, invalid(err)
		}
		return hook, nil
	}, logged...)
}

// replace changes an endpoint that must exist. Its line in the log is the noun, and then done.
func (e endpoints) replace(ctx context.Context, name, done string, change func(*clusterpb.Webhook) (*clusterpb.Webhook, error), logged ...any) (*clusterpb.Webhook, error) {
	if err := webhook.CheckName(e.Noun, name); err != nil {
		return nil, invalid(err)
	}
	hook, err := e.Change(ctx, name, func(hook *clusterpb.Webhook) (*clusterpb.Webhook, error) {
		if hook == nil {
			return nil, apierr.New(apierr.NotFound, "there is no %s %s", e.Noun, name)
		}
		return change(hook)
	})
	if _, refused := errors.AsType[*apierr.Error](err); refused {
		return nil, err
	} else if err != nil {
		return nil, unavailable(err)
	}
	e.log.With(e.Noun, name, "by", caller(ctx).Subject).Info(e.Noun+done, logged...)
	return hook, nil
}
