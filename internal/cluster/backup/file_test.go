package backup

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// A golden file is never changed. When the format's number rises, record another beside it.
const golden = "testdata/format1.backup"

var record = flag.Bool("record", false, "write the golden file, if there is none")

const (
	goldenKey    = "a cluster key that only this test has"
	goldenBundle = "export default {}"
)

// fill gives a cluster one of everything.
func (s site) fill() {
	ctx := s.Context()
	s.check(s.Logs.ApplySettings(ctx, &clusterpb.Settings{Retention: durationpb.New(5 * time.Hour), EventRetention: durationpb.New(9 * time.Hour), EventBytes: 32 << 20}))
	cluster.Must(s.Records.ApplyTypes(ctx, []*roomdv1.RoomType{probe.Type("duel")}))(s)
	build := cluster.Must(s.Logs.PutBundle(ctx, []byte(goldenBundle)))(s)
	s.check(s.Records.PutDeployment(ctx, "probe", &clusterpb.Deployment{Builds: []*clusterpb.DeployedBuild{{Id: build}}}))
	s.open("open")
	s.open("closed")
	delivered := s.publish(s.emit("open"))
	s.publish(s.emit("closed"))
	s.emit("open")
	cluster.Must(s.Logs.Claim(ctx, "closed", 9, func(last *clusterpb.Entry) (*clusterpb.Entry, error) {
		last.Kind, last.Ending = clusterpb.EntryKind_ENTRY_KIND_TOMBSTONE, &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_FINISHED}
		return last, nil
	}))(s)
	cluster.Must(s.Records.Webhooks().Change(ctx, "shop", func(*clusterpb.Webhook) (*clusterpb.Webhook, error) {
		return &clusterpb.Webhook{
			Name: "shop", Url: "https://shop.example/hook", Secret: "whsec_now", RetiredSecrets: []*clusterpb.RetiredSecret{{Secret: "whsec_old"}},
			Cursor: delivered.At(0).String(), Ahead: &clusterpb.WebhookAhead{Cursor: s.end().String(), Held: map[string]uint64{"open": delivered.Seq()}},
		}, nil
	}))(s)
}

func TestTheGoldenFileRestores(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(golden); err != nil && *record {
		s, file := newSite(t), new(bytes.Buffer)
		s.fill()
		cluster.Must(Copy(file, bytes.NewReader(s.backup(true)), []byte(goldenKey)))(t)
		s.check(os.WriteFile(golden, file.Bytes(), 0o600))
	}
	file := cluster.Must(os.ReadFile(golden))(t)
	contents := cluster.Must(Check(bytes.NewReader(file)))(t)
	expect(t, string(contents.ClusterKey), goldenKey)

	// An interrupted restore comes first, so that the events do not get their old sequences.
	s := newSite(t)
	start := s.end()
	expect(t, s.restore(false, file, fileOf(t, items(t, file)[:len(items(t, file))-1]...)), "no trailer")
	s.check(s.restore(false, file))
	ctx, got := t.Context(), s.survey()

	open := got.Rooms["open"]
	if r := open.Record; r.GetPhase() != roomdv1.Phase_PHASE_RECOVERING || r.GetHost() != nil || r.GetEpoch() <= 5 || len(open.Roster.GetSeats()) != 1 {
		t.Errorf("the open room is %v with %v", r, open.Roster)
	}
	if state := s.state("open"); state.GetTick() != 7 || !state.GetLostWrites() || state.GetUndone().GetAfter() != 2 || state.GetOutbox()[0].GetCounter() != 2 {
		t.Errorf("its state is %v", state)
	}
	if r := got.Rooms["closed"].Record; r.GetEnding().GetReason() != roomdv1.CloseReason_CLOSE_REASON_FINISHED || r.GetPublished() {
		t.Errorf("the closed room is %v", r)
	}
	for holder, rival := range map[string]*clusterpb.Spec{
		"open": {Id: "new", Key: "key of open"}, "closed": {Id: "new", RequestId: "made closed"}, "new": {Id: "new", Key: "key of closed"},
	} {
		rival.Id += holder
		if met, _, _ := s.Records.Create(ctx, &clusterpb.RoomRecord{Spec: rival}, &clusterpb.Roster{}, nil); !strings.HasPrefix(met, holder) {
			t.Errorf("%v met room %q", rival, met)
		}
	}
	expect(t, got.Types["duel"].GetName(), "duel")
	expect(t, string(cluster.Must(s.Logs.Bundle(ctx, got.Deployments["probe"].GetBuilds()[0].GetId()))(t)), goldenBundle)
	if _, err := s.Logs.Position(ctx, logstream.First); err != nil || !proto.Equal(cluster.Must(s.Logs.Settings(ctx))(t), contents.header.GetSettings()) {
		t.Errorf("the settings are not %v (%v)", contents.header.GetSettings(), err)
	}

	expect(t, s.after(start), "[open/1 closed/1]")
	first := cluster.Must(s.Logs.Events(ctx, start))(t)[0]
	if !first.Event.GetPublishedAt().AsTime().Before(contents.BeganAt) {
		t.Errorf("an event has lost its time: %v", first.Event)
	}
	hook := got.Webhooks["shop"]
	if !hook.GetPaused() || hook.GetSecret() != "whsec_now" || hook.GetAhead().GetHeld()["open"] != first.Cursor.Seq() || hook.GetAhead().GetCursor() != s.end().String() {
		t.Errorf("the webhook is %v", hook)
	}
	expect(t, s.after(cluster.Must(snapshot.ParseCursor(hook.GetCursor()))(t)), "[open/1 closed/1]")
}

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	t.Parallel()
	file := cluster.Must(os.ReadFile(golden))(t)
	want := cluster.Must(Check(bytes.NewReader(file)))(t).checksum
	for i := range file {
		if _, err := Check(bytes.NewReader(file[:i])); !errors.Is(err, ErrBadFile) {
			t.Fatalf("cut to %d of %d bytes: %v", i, len(file), err)
		}
		changed := slices.Clone(file)
		changed[i] ^= 1 << (i % 8)
		// A few bits, such as those of the window's size, change nothing that is read.
		if got, err := Check(bytes.NewReader(changed)); !errors.Is(err, ErrBadFile) && (err != nil || got.checksum != want) {
			t.Fatalf("with byte %d changed: %v", i, err)
		}
	}
}

func TestABadFileIsRefusedWithItsCauseAndNothingIsWritten(t *testing.T) {
	t.Parallel()
	file := cluster.Must(os.ReadFile(golden))(t)
	header, trailer := items(t, file)[0], &clusterpb.BackupItem{Item: &clusterpb.BackupItem_Trailer{}}
	room := func(id, key, logged string) *clusterpb.BackupItem {
		return &clusterpb.BackupItem{Item: &clusterpb.BackupItem_Room{Room: &clusterpb.BackupRoom{
			Record: &clusterpb.RoomRecord{Spec: &clusterpb.Spec{Id: id, Key: key}}, Entry: &clusterpb.Entry{Spec: spec(logged)},
		}}}
	}
	unknown := new(clusterpb.BackupItem)
	unknown.ProtoReflect().SetUnknown([]byte{15 << 3, 1})
	s := newSite(t)
	for cause, bad := range map[string][]byte{
		"not a backup":             []byte("name: duel\n"),
		"format 3":                 bytes.Replace(file, []byte("backup 1"), []byte("backup 3"), 1),
		"cut short":                file[:len(file)-9],
		"damaged":                  slices.Concat(file, file),
		"out of order":             fileOf(t, trailer),
		"does not know":            fileOf(t, header, unknown, trailer),
		"malformed":                fileOf(t, header, room("a.*", "", "a.*"), trailer),
		"comes twice":              fileOf(t, header, room("a", "", "a"), room("a", "", "a"), trailer),
		"is another room's":        fileOf(t, header, room("a", "", "b"), trailer),
		"key of another open room": fileOf(t, header, room("a", "k", "a"), room("b", "k", "b"), trailer),
	} {
		expect(t, s.restore(false, bad), cause)
	}
	if got := s.survey(); got.Restoring || len(got.Rooms)+len(got.Types)+len(got.Deployments) > 0 {
		t.Errorf("the cluster holds %+v", got)
	}
	_, _, err := s.Records.Create(t.Context(), &clusterpb.RoomRecord{Spec: spec("own")}, &clusterpb.Roster{}, nil)
	s.check(err)
	if err := s.Records.BeginRestore(t.Context()); !errors.Is(err, presence.ErrHasRooms) {
		t.Errorf("a restore began beside a room: %v", err)
	}
}

func TestKeysAreInAFileOnlyIfAskedFor(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.fill()
	for name, url := range map[string]string{"login": "https://ann:hunter2@shop.example/in", "query": "https://shop.example/in?key=hunter2"} {
		cluster.Must(s.Records.Webhooks().Change(t.Context(), name, func(*clusterpb.Webhook) (*clusterpb.Webhook, error) {
			return &clusterpb.Webhook{Name: name, Url: url}, nil
		}))(t)
	}
	if got := cluster.Must(Check(bytes.NewReader(s.backup(false))))(t); fmt.Sprint(got.RedactedURLs) != "[login query]" {
		t.Errorf("the URLs that must be set again are %v", got.RedactedURLs)
	}
	var sent bytes.Buffer
	cluster.Must(Copy(&sent, bytes.NewReader(cluster.Must(os.ReadFile(golden))(t)), nil))(t)
	holds := func(file []byte, secret string) bool {
		return slices.ContainsFunc(items(t, file), func(item *clusterpb.BackupItem) bool { return strings.Contains(item.String(), secret) })
	}
	if holds(sent.Bytes(), "test has") || !holds(sent.Bytes(), "whsec_now") {
		t.Error("what a router is sent must have webhooks' secrets, and no cluster key")
	}
	if holds(s.backup(false), "whsec_") || holds(s.backup(false), "hunter2") || !holds(s.backup(true), "whsec_old") || !holds(s.backup(true), "ann:hunter2") {
		t.Error("webhooks' secrets do not follow the option")
	}
}

func TestABackendIsRestoredPausedAndIsNoWebhook(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	cluster.Must(s.Records.Backends().Change(t.Context(), "bank", func(*clusterpb.Webhook) (*clusterpb.Webhook, error) {
		return &clusterpb.Webhook{Name: "bank", Url: "https://bank.example/in?key=hunter2", Secret: "whsec_now"}, nil
	}))(t)
	plain := s.backup(false)
	if got := cluster.Must(Check(bytes.NewReader(plain)))(t); got.Backends != 1 || fmt.Sprint(got.RedactedBackends) != "[bank]" {
		t.Errorf("a file without keys has %+v", got)
	}
	if text := fmt.Sprint(items(t, plain)); strings.Contains(text, "whsec_") || strings.Contains(text, "hunter2") {
		t.Errorf("a file without keys holds %s", text)
	}
	file, to := s.backup(true), newSite(t)
	cluster.Must(to.Restore(t.Context(), func() (io.Reader, error) { return bytes.NewReader(file), nil }, false))(t)
	got := cluster.Must(to.Records.Survey(t.Context()))(t)
	if bank := got.Backends["bank"]; !bank.GetPaused() || bank.GetSecret() != "whsec_now" || !strings.HasSuffix(bank.GetUrl(), "hunter2") || len(got.Webhooks) > 0 {
		t.Errorf("the backends are %v, and the webhooks %v", got.Backends, got.Webhooks)
	}
}
