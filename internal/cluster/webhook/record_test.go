package webhook

import (
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestEachOldSecretSignsUntilItsOverlapEnds(t *testing.T) {
	hook, start := &clusterpb.Webhook{Secret: "a"}, time.Unix(1e9, 0)
	rotate := func(secret string, at, overlap time.Duration) {
		t.Helper()
		if err := Rotate(hook, secret, start.Add(at), overlap); err != nil {
			t.Fatal(err)
		}
	}
	signs := func(at time.Duration, want ...string) {
		t.Helper()
		if got := Endpoint(hook, start.Add(at)).Secrets; !slices.Equal(got, want) {
			t.Errorf("after %s, %v sign, want %v", at, got, want)
		}
	}
	rotate("b", 0, time.Hour)
	rotate("c", time.Minute, time.Hour)
	signs(time.Minute, "c", "a", "b")
	signs(time.Hour, "c", "b")
	signs(2*time.Hour, "c")
	rotate("d", time.Minute, 0)
	signs(time.Minute, "d")
	for _, secret := range []string{"e", "f", "g"} {
		rotate(secret, time.Minute, time.Hour)
	}
	if Rotate(hook, "h", start, time.Hour) == nil || Rotate(&clusterpb.Webhook{}, "h", start, -1) == nil {
		t.Error("a fifth secret, or a negative overlap, was allowed")
	}
}

func TestASaveNeverMovesTheCursorBackOrForgetsALoss(t *testing.T) {
	stream, _ := snapshot.ParseCursor("ours.0")
	for from, want := range map[string]string{"ours.4": "ours.5", "ours.5": "ours.5", "ours.6": "ours.6", "newer.1": "newer.1"} {
		stored := &clusterpb.Webhook{Cursor: from, Skipped: []string{"r/1"}, Status: &roomdv1.WebhookStatus{Lost: 7, LostAt: timestamppb.Now()}}
		progress := &clusterpb.Webhook{Cursor: "ours.5", Status: &roomdv1.WebhookStatus{Failures: []*roomdv1.WebhookFailure{{EventId: "r/1"}}}}
		saved := advance(stored, progress, stream)
		status := stored.GetStatus()
		if stored.GetCursor() != want || saved != (want == "ours.5") || status.GetLost() != 7 || status.GetLostAt() == nil || failing(status) != "" {
			t.Errorf("from %s: saved is %t, and the record %v", from, saved, stored)
		}
	}
}
