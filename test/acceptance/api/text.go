package api

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// oddTexts mean something in a subject, a key, a path or a terminal, or differ only slightly.
var oddTexts = []string{
	"a", "A", "a ", "a.b", "a/b", "*", ">", "a.>", "../x", "/", " ", "a b", "a\x00", "\x00", "a\r\nb", "\x1b[2J",
	"🎲", "\u00e9", "e\u0301", "%s", `"`, strings.Repeat("x", limits.Text),
}

func (suite) TestOddTextStaysText(t *testing.T) {
	ctx := begin(t)
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t)})
	admin, name := probe.Dial(t, c.AdminToken, c.Addrs()...), declare(t, c)
	roomOf := map[string]string{}
	for _, text := range oddTexts {
		roomOf[text] = cluster.Must(admin.Create(ctx, name, client.CreateOptions{
			RequestID: text, Key: text, Properties: map[string]string{text: text}, Reserved: []string{text},
		}))(t).ID
	}
	var subjects []string
	for text, id := range roomOf {
		properties := map[string]string{text: text}
		actor := probe.Dial(t, cluster.Must(admin.PlayerToken(ctx, text, client.TokenOptions{Types: []string{name}}))(t), c.Addrs()...)
		session := cluster.Must(actor.JoinKey(ctx, text, client.JoinOptions{}))(t)
		equal(t, "the session", []any{session.RoomID(), session.Actor(), session.Properties()}, []any{id, text, properties})
		awaitActorRooms(ctx, t, admin, text, id)
		found := probe.List(t, admin, client.ListOptions{Properties: properties})
		if len(found) != 1 || found[0].ID != id || found[0].Key != text {
			t.Errorf("the property %q finds %+v, want only room %s with that key", text, found, id)
		}
		_, err := admin.Get(ctx, text)
		refused(t, err, client.ErrNotFound)
		_, err = actor.Join(ctx, text, client.JoinOptions{})
		refused(t, err, client.ErrNotFound)
		_, err = admin.Create(ctx, text, client.CreateOptions{})
		refused(t, err, client.ErrUnknownType)

		matched := cluster.Must(actor.JoinOrCreate(ctx, client.RoomFilter{Type: name, Properties: map[string]string{"new": text}}, client.JoinOptions{}))(t)
		subjects = append(subjects, "roomd.room."+id, "roomd.room."+matched.RoomID())
	}
	equal(t, "subjects in NATS", natsSubjects(ctx, t, c), sorted(subjects...))
	checkEtcdKeys(ctx, t, c, name)
}

func natsSubjects(ctx context.Context, t *testing.T, c *cluster.Cluster) (subjects []string) {
	t.Helper()
	js := c.ConnectJetStream(t)
	for name := range js.StreamNames(ctx).Name() {
		info := cluster.Must(cluster.Must(js.Stream(ctx, name))(t).Info(ctx, jetstream.WithSubjectFilter(">")))(t)
		for subject := range info.State.Subjects {
			subjects = append(subjects, subject)
		}
	}
	return sorted(subjects...)
}

// checkEtcdKeys allows only ids, hashes and names that an operator chose.
func checkEtcdKeys(ctx context.Context, t *testing.T, c *cluster.Cluster, roomType string) {
	t.Helper()
	etcd := c.ConnectEtcd(t)
	plain := regexp.MustCompile(`^/roomd/[a-z-]+/([a-z2-7]{20}|[0-9a-f]{2}|[0-9a-f]{16}|[0-9a-f]{64}|host-1|supervisor|nats|arena|cards|lockstep|tally|roomd\.queue|roomd\.party|` + roomType + `)$`)
	stored := cluster.Must(etcd.Get(ctx, "", clientv3.WithPrefix(), clientv3.WithKeysOnly()))(t).Kvs
	if len(stored) < 2*len(oddTexts) {
		t.Errorf("etcd holds %d keys, fewer than there are rooms", len(stored))
	}
	for _, pair := range stored {
		if !plain.Match(pair.Key) {
			t.Errorf("etcd holds the key %q", pair.Key)
		}
	}
}

func (suite) TestTheCommandLinePrintsOddTextSafely(t *testing.T) {
	ctx := begin(t)
	text := unique("\x1b[2J\r\n🎲")
	id := createRoom(ctx, t, "tally", "--key", text, "--property", text+"="+text)
	has(t, stream(ctx, t, "play", "--key", text, "--actor", text).event("joined"), object{"room": id, "actor": text, "properties": object{text: text}})
	for _, args := range [][]string{{"rooms", "get", id}, {"rooms", "list"}} {
		if out := cluster.Must(dev.Run(ctx, args...))(t); strings.ContainsAny(out, "\x1b\r") || !strings.Contains(out, "🎲") {
			t.Errorf("roomd %q printed %q", args, out)
		}
	}
}
