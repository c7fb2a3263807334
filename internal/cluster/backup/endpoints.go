package backup

import (
	"context"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/cluster/webhook/signed"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/snapshot"
)

// saveEndpoints takes a survey from before any room's log was read, so that no webhook has had an event that the file lacks.
func (b *saving) saveEndpoints(survey presence.Survey, keys bool) error {
	for _, hook := range toSave(survey.Webhooks, keys) {
		if err := b.file.add(&clusterpb.BackupItem{Item: &clusterpb.BackupItem_Webhook{Webhook: hook}}); err != nil {
			return err
		}
	}
	for _, backend := range toSave(survey.Backends, keys) {
		if err := b.file.add(&clusterpb.BackupItem{Item: &clusterpb.BackupItem_Backend{Backend: backend}}); err != nil {
			return err
		}
	}
	return nil
}

// toSave copies endpoints in order of name, with their secrets only if keys is set.
func toSave(endpoints map[string]*clusterpb.Webhook, keys bool) (saved []*clusterpb.Webhook) {
	for _, name := range slices.Sorted(maps.Keys(endpoints)) {
		hook := proto.CloneOf(endpoints[name])
		if !keys {
			hook.Secret, hook.RetiredSecrets = "", nil
			if signed.HasSecrets(hook.GetUrl()) {
				hook.Url, hook.UrlRedacted = signed.Redact(hook.GetUrl()), true
			}
		}
		hook.Calls = nil
		saved = append(saved, hook)
	}
	return saved
}

// loadEndpoint pauses an endpoint, since a copy of a cluster must not call the original's backend.
func loadEndpoint(ctx context.Context, into presence.Endpoints, hook *clusterpb.Webhook) error {
	hook.Paused = true
	_, err := into.Change(ctx, hook.GetName(), func(*clusterpb.Webhook) (*clusterpb.Webhook, error) { return hook, nil })
	return err
}

// loadWebhook moves a webhook's place to the new event stream.
func (l *loading) loadWebhook(ctx context.Context, hook *clusterpb.Webhook, events *snapshot.EventLoader) error {
	if _, place, ok := events.Resolve(hook.GetCursor()); ok {
		hook.Cursor = place.String()
	}
	if was, place, ok := events.Resolve(hook.GetAhead().GetCursor()); ok {
		hook.Ahead.Cursor = place.String()
		for room, seq := range hook.Ahead.GetHeld() {
			hook.Ahead.Held[room] = max(seq+place.Seq(), was.Seq()) - was.Seq()
		}
	} else {
		hook.Ahead = nil
	}
	return loadEndpoint(ctx, l.Records.Webhooks(), hook)
}
