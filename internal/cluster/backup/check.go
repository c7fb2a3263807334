package backup

import (
	"io"
	"regexp"
	"time"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Summary says what a file holds.
type Summary struct {
	BeganAt     time.Time `json:"beganAt"`
	OpenRooms   int       `json:"openRooms"`
	ClosedRooms int       `json:"closedRooms"`
	Events      int       `json:"events"`
	Types       int       `json:"types"`
	Builds      int       `json:"builds"`
	Webhooks    int       `json:"webhooks"`
	Backends    int       `json:"backends"`
	// Unreadable lists what the cluster had and the file lacks.
	Unreadable []string `json:"unreadable"`
}

// Contents is what a check of a whole file has found.
type Contents struct {
	Summary
	// ClusterKey is the text of the key file, if the backup has it.
	ClusterKey []byte
	// RedactedURLs names the webhooks whose URLs lack their login or query, and RedactedBackends the backends.
	RedactedURLs, RedactedBackends []string

	playing  int // open rooms that had a host
	header   *clusterpb.BackupHeader
	trailer  *clusterpb.BackupTrailer
	checksum string
	streams  logstream.Number  // how many a cluster needs to hold it
	rooms    map[string]uint64 // the highest counter among each one's events
	keys     map[string]bool   // of open rooms
}

// Check reads a whole file. Its errors include ErrBadFile.
func Check(file io.Reader) (*Contents, error) {
	return scan(file, func(*clusterpb.BackupItem) error { return nil })
}

// Copy checks a file while it writes it anew, with the given cluster key or with none.
// So the key can be in a file, and never in what a router sends or gets.
func Copy(to io.Writer, file io.Reader, clusterKey []byte) (*Contents, error) {
	w, err := newWriter(to)
	if err != nil {
		return nil, err
	}
	contents, err := scan(file, func(item *clusterpb.BackupItem) error {
		if item.GetClusterKey() != nil {
			return nil
		}
		if err := w.add(item); err != nil || item.GetHeader() == nil || clusterKey == nil {
			return err
		}
		return w.add(&clusterpb.BackupItem{Item: &clusterpb.BackupItem_ClusterKey{ClusterKey: clusterKey}})
	})
	if err != nil {
		return nil, err
	}
	return contents, w.end()
}

// scan passes each item to use, once that item has passed its check.
func scan(file io.Reader, use func(*clusterpb.BackupItem) error) (*Contents, error) {
	c := &Contents{rooms: map[string]uint64{}, keys: map[string]bool{}}
	checksum, err := read(file, func(item *clusterpb.BackupItem) error {
		if err := c.take(item); err != nil {
			return err
		}
		return use(item)
	})
	if err == nil && c.trailer == nil {
		err = badFile("it has no trailer")
	}
	c.checksum = checksum
	return c, err
}

func (c *Contents) take(item *clusterpb.BackupItem) error {
	if (c.header == nil) != (item.GetHeader() != nil) || c.trailer != nil {
		return badFile("its items are out of order")
	}
	switch item := item.GetItem().(type) {
	case *clusterpb.BackupItem_Header:
		c.header, c.BeganAt = item.Header, item.Header.GetBeganAt().AsTime()
		if c.streams = logstream.Number(item.Header.GetSettings().GetStreams()); c.streams > logstream.Max {
			return badFile("it has %d streams, and the limit is %d", c.streams, logstream.Max)
		}
	case *clusterpb.BackupItem_ClusterKey:
		c.ClusterKey = item.ClusterKey
	case *clusterpb.BackupItem_Bundle:
		c.Builds++
	case *clusterpb.BackupItem_Room:
		c.streams = max(c.streams, logstream.Of(item.Room.GetRecord().GetSpec().GetId())) // after a raise during the backup
		return c.takeRoom(item.Room)
	case *clusterpb.BackupItem_Type:
		c.Types++
	case *clusterpb.BackupItem_Deployment:
	case *clusterpb.BackupItem_Webhook:
		c.Webhooks++
		if item.Webhook.GetUrlRedacted() {
			c.RedactedURLs = append(c.RedactedURLs, item.Webhook.GetName())
		}
	case *clusterpb.BackupItem_Backend:
		c.Backends++
		if item.Backend.GetUrlRedacted() {
			c.RedactedBackends = append(c.RedactedBackends, item.Backend.GetName())
		}
	case *clusterpb.BackupItem_Event:
		c.Events++
		if highest, saved := c.rooms[item.Event.GetRoomId()]; saved {
			c.rooms[item.Event.GetRoomId()] = max(highest, item.Event.GetCounter())
		}
	case *clusterpb.BackupItem_Trailer:
		c.trailer, c.Unreadable = item.Trailer, append([]string{}, item.Trailer.GetUnreadable()...)
	default:
		return badFile("it holds something that this release does not know: upgrade roomd")
	}
	return nil
}

// roomID matches what is safe in a subject of NATS and a key of etcd.
var roomID = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z_-]{0,63}$`)

func (c *Contents) takeRoom(room *clusterpb.BackupRoom) error {
	spec := room.GetRecord().GetSpec()
	id, key := spec.GetId(), spec.GetKey()
	if _, seen := c.rooms[id]; seen || !roomID.MatchString(id) {
		return badFile("the room id %.64q is malformed, or comes twice", id)
	}
	c.rooms[id] = 0
	if entry := room.GetEntry(); entry != nil {
		if _, err := rooms.Decode(entry); err != nil || entry.GetSpec().GetId() != id {
			return badFile("the state of room %s does not decode, or is another room's", id)
		}
	}
	if !isOpen(room) {
		c.ClosedRooms++
		return nil
	}
	if key != "" && c.keys[key] {
		return badFile("room %s has the key of another open room", id)
	}
	c.OpenRooms, c.keys[key] = c.OpenRooms+1, true
	if room.GetRecord().GetHost().GetName() != "" {
		c.playing++
	}
	return nil
}

// CheckMove refuses to take a file for a cluster's last state if its rooms played on. They would
// use ids again, with no mark, and a backend would drop new payouts as repeats or pay old ones twice.
func (c *Contents) CheckMove() error {
	if c.header.GetLive() && c.playing > 0 {
		return badFile("rooms were playing (%d) while it was written, so it is not the old cluster's last state: "+
			"leave out --moved, or stop that cluster's hosts and back it up again", c.playing)
	}
	return nil
}

// isOpen reports whether a room will resume. Its log may have ended since its record was read.
func isOpen(room *clusterpb.BackupRoom) bool {
	return room.GetRecord().GetPhase() != roomdv1.Phase_PHASE_CLOSED &&
		room.GetEntry() != nil && room.GetEntry().GetKind() != clusterpb.EntryKind_ENTRY_KIND_TOMBSTONE
}
