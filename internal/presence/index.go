package presence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/deployment"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// index is etcd's keys, decoded and arranged for the questions that routers ask.
type index struct {
	rooms     map[string]*Room
	byKey     map[string]string    // key to open room
	byRequest map[[2]string]string // creator and request id to room
	byActor   map[string][]string  // actor to rooms
	created   map[string]int       // open rooms, by creator
	types     map[string]*roomdv1.RoomType
	gameTypes map[string]*roomdv1.RoomType
	hosts     map[string]Host
	servers   map[string]Host
	masters   map[string]map[string]Host        // by room, then by the rest of the key
	leases    map[string]string                 // host name to incarnation
	drains    map[string]*clusterpb.DrainRecord // by key
	loads     map[[2]string]load
	awaited   map[string][]string
	webhooks  map[string]*clusterpb.Webhook
	backends  map[string]*clusterpb.Webhook

	deployments   deployment.All
	deployedTypes map[string]*roomdv1.RoomType // those of the current builds

	restore    *clusterpb.Pointer // nil unless a restore is unfinished
	lastBackup *timestamppb.Timestamp

	supervisor elected
	unreadable map[string]error // by key
}

type load struct{ rooms, ticks int }

type elected struct {
	name            string
	lease, revision int64
}

func newIndex() *index {
	return &index{
		rooms:      map[string]*Room{},
		byKey:      map[string]string{},
		byRequest:  map[[2]string]string{},
		byActor:    map[string][]string{},
		created:    map[string]int{},
		types:      map[string]*roomdv1.RoomType{},
		gameTypes:  map[string]*roomdv1.RoomType{},
		hosts:      map[string]Host{},
		servers:    map[string]Host{},
		masters:    map[string]map[string]Host{},
		leases:     map[string]string{},
		drains:     map[string]*clusterpb.DrainRecord{},
		loads:      map[[2]string]load{},
		awaited:    map[string][]string{},
		webhooks:   map[string]*clusterpb.Webhook{},
		backends:   map[string]*clusterpb.Webhook{},
		unreadable: map[string]error{},
	}
}

// apply takes in one key, and notes in change what it touched. A value that
// cannot be read counts as absent, and is remembered as unreadable.
func (x *index) apply(kv *mvccpb.KeyValue, deleted bool, change *Change) (err error) {
	dir, name, _ := strings.Cut(strings.TrimPrefix(string(kv.Key), root), "/")
	delete(x.unreadable, string(kv.Key))
	read := func(m proto.Message) bool {
		if deleted {
			return false
		}
		if err = decode(kv.Value, m); err != nil {
			err = fmt.Errorf("read %s: %w", kv.Key, err)
			x.unreadable[string(kv.Key)] = err
		}
		return err == nil
	}
	switch dir {
	case roomsDir:
		record := new(clusterpb.RoomRecord)
		if !read(record) {
			record = nil
		}
		x.setRecord(name, record, kv.ModRevision)
		change.Rooms = append(change.Rooms, name)
	case rostersDir:
		roster := new(clusterpb.Roster)
		if !read(roster) {
			roster = nil
		}
		x.setRoster(name, roster)
		change.Rooms = append(change.Rooms, name)
	case typesDir:
		t := new(roomdv1.RoomType)
		set(x.types, name, t, read(t))
	case gameTypesDir:
		t := new(roomdv1.RoomType)
		set(x.gameTypes, name, t, read(t))
	case deploymentsDir:
		d := new(clusterpb.Deployment)
		x.setDeployment(name, d, read(d))
		change.Fleet = true
	case webhooksDir:
		hook := new(clusterpb.Webhook)
		set(x.webhooks, name, hook, read(hook))
		change.Webhooks = true
	case backendsDir:
		backend := new(clusterpb.Webhook)
		set(x.backends, name, backend, read(backend))
	case hostsDir:
		record := new(clusterpb.HostRecord)
		set(x.hosts, name, Host{Record: record, Revision: kv.ModRevision}, read(record))
		change.Fleet = true
	case serversDir:
		record := new(clusterpb.HostRecord)
		set(x.servers, name, Host{Record: record, Revision: kv.ModRevision}, read(record))
		change.Fleet = true
	case mastersDir:
		id, actor, _ := strings.Cut(name, "/")
		record, masters := new(clusterpb.HostRecord), x.masters[id]
		if masters == nil {
			masters = map[string]Host{}
		}
		set(masters, actor, Host{Record: record, Revision: kv.ModRevision}, read(record))
		set(x.masters, id, masters, len(masters) > 0)
		change.Rooms = append(change.Rooms, id)
	case leasesDir:
		pointer := new(clusterpb.Pointer)
		ok := read(pointer)
		set(x.leases, name, pointer.GetTo(), ok)
		change.Fleet = true
	case drainsDir, failingDir:
		record := new(clusterpb.DrainRecord)
		set(x.drains, string(kv.Key), record, read(record))
		change.Fleet = true
	case routersDir:
		record := new(clusterpb.RouterRecord)
		ok := read(record)
		set(x.awaited, name, record.GetAwaited(), ok)
	case restoreDir:
		if x.restore = nil; !deleted {
			x.restore = new(clusterpb.Pointer)
			read(x.restore)
		}
		change.Fleet = true
	case backupsDir:
		if at := new(timestamppb.Timestamp); read(at) {
			x.lastBackup = at
		}
	case electedDir:
		x.supervisor = elected{}
		if pointer := new(clusterpb.Pointer); !deleted {
			read(pointer)
			x.supervisor = elected{name: pointer.GetTo(), lease: kv.Lease, revision: kv.ModRevision}
		}
		change.Fleet = true
	}
	return err
}

func set[K comparable, V any](m map[K]V, name K, value V, present bool) {
	if present {
		m[name] = value
	} else {
		delete(m, name)
	}
}

func (x *index) setRecord(id string, record *clusterpb.RoomRecord, revision int64) {
	room := &Room{Record: record, Revision: revision}
	if old := x.rooms[id]; old != nil {
		x.count(old, -1)
		if key := old.Record.GetSpec().GetKey(); x.byKey[key] == id {
			delete(x.byKey, key)
		}
		delete(x.byRequest, request(old.Record.GetSpec()))
		room.Roster = old.Roster
	}
	if record == nil {
		x.setRoster(id, nil)
		delete(x.rooms, id)
		return
	}
	x.rooms[id] = room
	x.count(room, +1)
	if record.GetSpec().GetRequestId() != "" {
		x.byRequest[request(record.GetSpec())] = id
	}
	if key := record.GetSpec().GetKey(); key != "" && !room.Closed() {
		x.byKey[key] = id
	}
}

func request(spec *clusterpb.Spec) [2]string {
	return [2]string{spec.GetCreator(), spec.GetRequestId()}
}

func (x *index) count(room *Room, sign int) {
	if creator := room.Record.GetSpec().GetCreator(); !room.Closed() {
		set(x.created, creator, x.created[creator]+sign, x.created[creator]+sign > 0)
	}
	for _, ref := range []*clusterpb.HostRef{room.Record.GetHost(), room.Record.GetAuthority()} {
		if ref != nil {
			l := x.loads[loadKey(ref)]
			l.rooms += sign
			l.ticks += sign * int(room.Record.GetSpec().GetType().GetTickRate())
			set(x.loads, loadKey(ref), l, l.rooms > 0)
		}
	}
}

func loadKey(ref *clusterpb.HostRef) [2]string { return [2]string{ref.GetName(), ref.GetIncarnation()} }

// describe adds to a host or a dedicated server its lease, load and drain from other keys.
func (x *index) describe(host Host) Host {
	ref := host.Record.GetRef()
	load := x.loads[loadKey(ref)]
	host.Leased, host.Rooms, host.Ticks = x.leases[ref.GetName()] == ref.GetIncarnation(), load.rooms, load.ticks
	host.Deployed = x.deployments
	for _, dir := range []string{drainsDir, failingDir} {
		if drain := x.drains[key(dir, ref.GetName())]; drain.GetIncarnation() == ref.GetIncarnation() {
			host.Drain = drain
		}
	}
	return host
}

func (x *index) list(hosts map[string]Host) []Host {
	listed := make([]Host, 0, len(hosts))
	for _, host := range hosts {
		listed = append(listed, x.describe(host))
	}
	slices.SortFunc(listed, func(a, b Host) int { return strings.Compare(a.Record.GetRef().GetName(), b.Record.GetRef().GetName()) })
	return listed
}

// setRoster relies on a record coming before its roster, in a listing as in a transaction.
func (x *index) setRoster(id string, roster *clusterpb.Roster) {
	old := x.rooms[id]
	if old == nil {
		return
	}
	for _, seat := range old.Roster.GetSeats() {
		ids := slices.DeleteFunc(x.byActor[seat.GetActor()], func(other string) bool { return other == id })
		set(x.byActor, seat.GetActor(), ids, len(ids) > 0)
	}
	for _, seat := range roster.GetSeats() {
		x.byActor[seat.GetActor()] = append(x.byActor[seat.GetActor()], id)
	}
	x.rooms[id] = &Room{Record: old.Record, Revision: old.Revision, Roster: roster}
}

func (x *index) declared(name string) *roomdv1.DeclaredRoomType {
	if t := x.types[name]; t != nil {
		return &roomdv1.DeclaredRoomType{Type: t, Applied: true}
	}
	return &roomdv1.DeclaredRoomType{Type: cmp.Or(x.deployedTypes[name], x.gameTypes[name])}
}
