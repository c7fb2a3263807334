package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roomd-dev/roomd/internal/base/logstream"
)

// What a cluster gets until a process is given another value.
const (
	defaultReplicas       = 3 // if NATS is clustered
	defaultEventRetention = 7 * 24 * time.Hour
	defaultEventBytes     = 1 << 30
)

// Keys of a stream's metadata.
const (
	// identityKey distinguishes a stream from one made anew.
	identityKey = "roomd.identity"
	// These hold the last values of --replicas and --retention, for processes that are not given them.
	replicasKey  = "roomd.replicas"
	retentionKey = "roomd.retention"
)

// The oldest release of NATS that the tests run.
const oldestMajor, oldestMinor = 2, 15

func checkServer(version string, payload int64) error {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || cmp.Or(major-oldestMajor, minor-oldestMinor) < 0 {
		return problemf(Unsupported, "NATS is version %s, and roomd needs %d.%d or later: upgrade NATS", version, oldestMajor, oldestMinor)
	}
	if payload < maxPayload {
		return problemf(Unsupported, "the max_payload of NATS is %d bytes, too small for a room's state: set max_payload to 8MB in its configuration", payload)
	}
	return nil
}

func holdsLogs(stream string) bool {
	_, ok := logstream.Named(stream)
	return ok
}

// checkFixedSettings refuses a setting that breaks a promise and that NATS lets nobody change.
func checkFixedSettings(c jetstream.StreamConfig) error {
	for _, fixed := range []struct {
		bad          bool
		setting, why string
	}{
		{c.Storage != jetstream.FileStorage, "storage: memory", "a restart of NATS would empty it"},
		{c.PersistMode == jetstream.AsyncPersistMode, "persist_mode: async", "it acknowledges writes before it has made them"},
		{c.Retention == jetstream.WorkQueuePolicy, "retention: workqueue", "any reader would empty it"},
		{c.Sealed, "sealed: true", "it takes no writes"},
		{c.Mirror != nil, "a mirror", "it takes no writes"},
		{c.AllowMsgCounter, "allow_msg_counter: true", "it takes only counters"},
		{c.DenyPurge && holdsLogs(c.Name), "deny_purge: true", "no snapshot could replace the last"},
	} {
		if fixed.bad {
			return problemf(BadSetting, "the JetStream stream %s has %s, so %s, and that cannot be repaired: make the stream anew without it",
				c.Name, fixed.setting, fixed.why)
		}
	}
	return nil
}

// repair corrects the settings that the promises rest on, and names those that it changed.
func repair(c *jetstream.StreamConfig) (changed []string) {
	fix := func(setting string, bad bool, set func()) {
		if bad {
			set()
			changed = append(changed, setting)
		}
	}
	subjects := []string{eventSubject}
	if n, ok := logstream.Named(c.Name); ok {
		subjects = []string{n.Prefix() + "*"}
		// Dropping a room's newest entry loses the room, and makes an older sequence valid again.
		fix("max_age", c.MaxAge != 0, func() { c.MaxAge = 0 })
		fix("max_bytes", c.MaxBytes > 0, func() { c.MaxBytes = -1 })
		fix("allow_rollup_hdrs", !c.AllowRollup, func() { c.AllowRollup = true })
	} else {
		// A full stream would otherwise stop every room that emits.
		fix("discard", c.Discard != jetstream.DiscardOld, func() { c.Discard = jetstream.DiscardOld })
	}
	fix("subjects", !slices.Equal(c.Subjects, subjects), func() { c.Subjects = subjects })
	fix("retention", c.Retention != jetstream.LimitsPolicy, func() { c.Retention = jetstream.LimitsPolicy })
	fix("max_msgs", c.MaxMsgs > 0, func() { c.MaxMsgs = -1 })
	fix("max_msgs_per_subject", c.MaxMsgsPerSubject > 0, func() { c.MaxMsgsPerSubject, c.DiscardNewPerSubject = -1, false })
	fix("max_msg_size", c.MaxMsgSize > 0, func() { c.MaxMsgSize = -1 })
	fix("no_ack", c.NoAck, func() { c.NoAck = false })
	// Replicas answer direct gets with stale entries.
	fix("allow_direct", c.AllowDirect, func() { c.AllowDirect = false })
	// Each of these lets in a message that roomd did not write there.
	fix("sources", len(c.Sources) > 0, func() { c.Sources = nil })
	fix("subject_transform", c.SubjectTransform != nil, func() { c.SubjectTransform = nil })
	fix("subject_delete_marker_ttl", c.SubjectDeleteMarkerTTL != 0, func() { c.SubjectDeleteMarkerTTL = 0 })
	return changed
}

// label sets a key of the metadata, and reports whether that changed it.
func label(c *jetstream.StreamConfig, key, value string) bool {
	if c.Metadata[key] == value {
		return false
	}
	metadata := map[string]string{}
	maps.Copy(metadata, c.Metadata)
	metadata[key], c.Metadata = value, metadata
	return true
}

// applyTo applies the settings that were given, and names those that it changed.
func (o Options) applyTo(c *jetstream.StreamConfig) (changed []string) {
	if o.Replicas >= max(c.Replicas, 1) && label(c, replicasKey, strconv.Itoa(o.Replicas)) {
		changed = append(changed, "--replicas")
	}
	if holdsLogs(c.Name) {
		if o.Retention != 0 && label(c, retentionKey, o.Retention.String()) {
			changed = append(changed, "--retention")
		}
		return changed
	}
	if o.EventRetention != 0 && c.MaxAge != o.EventRetention {
		c.MaxAge, c.Duplicates = o.EventRetention, min(o.EventRetention, duplicateWindow)
		changed = append(changed, "--event-retention")
	}
	if o.EventBytes != 0 && c.MaxBytes != o.EventBytes {
		c.MaxBytes = o.EventBytes
		changed = append(changed, "--event-mib")
	}
	return changed
}

// wantedCopies is how many copies a stream in a clustered NATS should have.
// It is never fewer than the stream has.
func wantedCopies(c jetstream.StreamConfig) int {
	chosen, _ := strconv.Atoi(c.Metadata[replicasKey])
	return max(c.Replicas, cmp.Or(chosen, defaultReplicas))
}

// identity names a stream of logs. It is the time of its creation, on which
// all processes agree. Once that is in the metadata, it outlasts a backup.
func identity(info *jetstream.StreamInfo) string {
	return cmp.Or(info.Config.Metadata[identityKey], info.Created.UTC().Format(time.RFC3339Nano))
}
