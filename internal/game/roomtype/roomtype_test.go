package roomtype

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

type declaration = roomdv1.RoomType

func valid() *declaration {
	return &declaration{
		Name: "ranked", Game: "arena", Capacity: 1,
		SnapshotInterval: durationpb.New(10 * time.Millisecond),
		Grace:            durationpb.New(0),
		OnGraceEnd:       roomdv1.GraceEndPolicy_GRACE_END_POLICY_RELEASE_SEAT,
		EmptyTimeout:     durationpb.New(time.Minute),
		OnDrain:          roomdv1.DrainPolicy_DRAIN_POLICY_TRANSFER,
		OnLoss:           roomdv1.LossPolicy_LOSS_POLICY_REPLACE,
	}
}

func TestFillSetsOnlyWhatIsMissing(t *testing.T) {
	got, want := valid(), valid()
	got.Notice, want.Notice = durationpb.New(0), durationpb.New(0)
	want.Authority = roomdv1.Authority_AUTHORITY_PLATFORM
	want.Durability = roomdv1.Durability_DURABILITY_SNAPSHOT
	want.MaxUnprotected = durationpb.New(10 * time.Second)
	want.FailoverAfter = durationpb.New(750 * time.Millisecond)
	want.AuthorityGrace = durationpb.New(3 * time.Second)
	if err := Check(got); err != nil {
		t.Errorf("before Fill: %v", err)
	}
	Fill(got)
	if err := Check(got); err != nil || !proto.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}

func TestPoliciesHaveNoDefault(t *testing.T) {
	bare := &declaration{Name: "ranked", Game: "arena", Capacity: 8}
	Fill(bare)
	var keys []string
	for _, p := range Problems(bare) {
		keys = append(keys, p.Key)
	}
	if got := strings.Join(keys, " "); got != "snapshot_interval grace on_grace_end empty_timeout on_drain on_loss" {
		t.Errorf("refused %s", got)
	}
	if Check(nil) == nil {
		t.Error("a nil declaration passed")
	}
}

func TestCheckNamesTheKeyAndItsChoices(t *testing.T) {
	for want, change := range map[string]func(*declaration){
		`name "a/b" is not allowed`:                          func(d *declaration) { d.Name = "a/b" },
		`name "a\n" is not allowed`:                          func(d *declaration) { d.Name = "a\n" },
		"game is required":                                   func(d *declaration) { d.Game = "" },
		"tick_rate 241 is out of range: use 0 to 240":        func(d *declaration) { d.TickRate = 241 },
		"capacity 0 is out of range: use 1 to 1000":          func(d *declaration) { d.Capacity = 0 },
		"spectators 1001 is out of range":                    func(d *declaration) { d.Spectators = 1001 },
		"snapshot_interval 2h is out of range":               func(d *declaration) { d.SnapshotInterval = durationpb.New(2 * time.Hour) },
		"grace -1s is out of range: use 0s to 720h":          func(d *declaration) { d.Grace = durationpb.New(-time.Second) },
		"notice is not a valid duration":                     func(d *declaration) { d.Notice = &durationpb.Duration{Seconds: 1, Nanos: -1} },
		"max_lifetime 0s is out of range":                    func(d *declaration) { d.MaxLifetime = durationpb.New(0) },
		"on_loss is required: choose replace, close or wait": func(d *declaration) { d.OnLoss = 0 },
		"on_drain 9 is unknown: choose transfer or finish":   func(d *declaration) { d.OnDrain = 9 },
		"wait is required when on_loss is wait":              func(d *declaration) { d.OnLoss = roomdv1.LossPolicy_LOSS_POLICY_WAIT },
		"wait has no effect when on_loss is replace":         func(d *declaration) { d.Wait = durationpb.New(time.Second) },
	} {
		d := valid()
		change(d)
		if err := Check(d); err == nil || !strings.Contains(err.Error(), want) || len(Problems(d)) != 1 {
			t.Errorf("got %v, want only %s", err, want)
		}
	}
}
