package backup

import (
	"context"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/cluster/webhook/signed"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/snapshot"
)

// saveWebhooks takes endpoints that were read before any room's log, so that none has had an event that the file lacks.
func (b *saving) saveWebhooks(hooks map[string]*clusterpb.Webhook, keys bool) error {
	for _, name := range slices.Sorted(maps.Keys(hooks)) {
		hook := proto.CloneOf(hooks[name])
		if !keys {
			hook.Secret, hook.RetiredSecrets = "", nil
			if signed.HasSecrets(hook.GetUrl()) {
				hook.Url, hook.UrlRedacted = signed.Redact(hook.GetUrl()), true
			}
		}
		if err := b.file.add(&clusterpb.BackupItem{Item: &clusterpb.BackupItem_Webhook{Webhook: hook}}); err != nil {
			return err
		}
	}
	return nil
}

// loadWebhook pauses an endpoint, since a copy of a cluster must not call the original's backend.
func (l *loading) loadWebhook(ctx context.Context, hook *clusterpb.Webhook, events *snapshot.EventLoader) error {
	hook.Paused = true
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
	_, err := l.Records.ChangeWebhook(ctx, hook.GetName(), func(*clusterpb.Webhook) (*clusterpb.Webhook, error) { return hook, nil })
	return err
}
