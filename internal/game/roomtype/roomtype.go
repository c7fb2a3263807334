// Package roomtype holds the rules for declaring a room type, so that a
// declaration is judged alike whether it comes from Go, YAML or the API.
//
// Policies have no default: a declaration that leaves one out is refused.
package roomtype

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/words"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// MaxPerApply is the most declarations that can be applied at once.
const MaxPerApply = 100

const (
	day                  = 24 * time.Hour
	defaultFailoverAfter = 750 * time.Millisecond
)

// FailoverAfter is how long a host may be silent before a room of the type fails over.
// It reports false for a type whose rooms wait for the host's lease.
func FailoverAfter(t *roomdv1.RoomType) (after time.Duration, early bool) {
	return cmp.Or(t.GetFailoverAfter().AsDuration(), defaultFailoverAfter), t.GetTickRate() > 0 && t.GetOnLoss() == roomdv1.LossPolicy_LOSS_POLICY_REPLACE
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9._-]{1,64}$`)

// Platform reports whether a type is that of queues or parties, which every cluster has and no hint should offer.
func Platform(name string) bool { return name == "roomd.queue" || name == "roomd.party" }

// Problem is one fault of a declaration.
type Problem struct {
	Key     string // the key at fault, as YAML spells it
	Message string // a sentence that starts with the key
}

// Fill sets the optional values that t leaves out.
func Fill(t *roomdv1.RoomType) {
	if t.Authority == roomdv1.Authority_AUTHORITY_UNSPECIFIED {
		t.Authority = roomdv1.Authority_AUTHORITY_PLATFORM
	}
	if t.Durability == roomdv1.Durability_DURABILITY_UNSPECIFIED {
		t.Durability = roomdv1.Durability_DURABILITY_SNAPSHOT
	}
	if t.Notice == nil {
		t.Notice = durationpb.New(time.Second)
	}
	if t.MaxUnprotected == nil {
		t.MaxUnprotected = durationpb.New(10 * time.Second)
	}
	if t.FailoverAfter == nil {
		t.FailoverAfter = durationpb.New(defaultFailoverAfter)
	}
	if t.AuthorityGrace == nil {
		t.AuthorityGrace = durationpb.New(3 * time.Second)
	}
}

// Check refuses a faulty declaration, naming the type and all of its faults
// on one line. It gives the same answer before and after Fill.
func Check(t *roomdv1.RoomType) error { return new(checker).check(t) }

// CheckGo is Check for a declaration made in Go, where a zero duration counts
// as left out. Its advice never offers 0s.
func CheckGo(t *roomdv1.RoomType) error { return (&checker{inGo: true}).check(t) }

func (c *checker) check(t *roomdv1.RoomType) error {
	if t == nil {
		return errors.New("room type is missing")
	}
	var messages []string
	for _, p := range c.find(t) {
		messages = append(messages, p.Message)
	}
	if len(messages) == 0 {
		return nil
	}
	return fmt.Errorf("room type %.64q: %s", t.GetName(), strings.Join(messages, "; "))
}

// Problems lists the faults of a declaration.
func Problems(t *roomdv1.RoomType) []Problem { return new(checker).find(t) }

func (c *checker) find(t *roomdv1.RoomType) []Problem {
	c.name("name", t.GetName())
	c.name("game", t.GetGame())
	c.choice("authority", t.GetAuthority(), optional)
	c.count("tick_rate", t.GetTickRate(), 0, limits.TickRate)
	c.capacity(t)
	c.count("spectators", t.GetSpectators(), 0, limits.Seats)
	c.duration("snapshot_interval", t.GetSnapshotInterval(), required, 10*time.Millisecond, time.Hour)
	c.duration("grace", t.GetGrace(), required, 0, 30*day)
	c.choice("on_grace_end", t.GetOnGraceEnd(), required)
	c.duration("empty_timeout", t.GetEmptyTimeout(), required, 10*time.Millisecond, 36500*day)
	c.choice("on_drain", t.GetOnDrain(), required)
	c.choice("on_loss", t.GetOnLoss(), required)
	c.wait(t)
	c.choice("durability", t.GetDurability(), optional)
	c.duration("notice", t.GetNotice(), optional, 0, time.Hour)
	c.duration("max_unprotected", t.GetMaxUnprotected(), optional, 0, day)
	c.duration("failover_after", t.GetFailoverAfter(), optional, 500*time.Millisecond, time.Hour)
	c.duration("authority_grace", t.GetAuthorityGrace(), optional, 10*time.Millisecond, time.Hour)
	c.duration("max_lifetime", t.GetMaxLifetime(), optional, 10*time.Millisecond, 365*day)
	c.masterClaims(t)
	if t.GetHideRoster() && PlayerRun(t) {
		c.refuse("hide_roster", "cannot go with authority: player, since a master client learns of every seat")
	}
	return c.problems
}

type presence bool

const (
	optional presence = false
	required presence = true
)

type checker struct {
	inGo     bool
	problems []Problem
}

func (c *checker) refuse(key, format string, args ...any) {
	c.problems = append(c.problems, Problem{key, key + " " + fmt.Sprintf(format, args...)})
}

func (c *checker) name(key, name string) {
	const rule = "1 to 64 letters, digits, '.', '_' or '-'"
	switch {
	case name == "":
		c.refuse(key, "is required: give %s", rule)
	case !namePattern.MatchString(name):
		c.refuse(key, "%.80q is not allowed: use %s", name, rule)
	}
}

func (c *checker) count(key string, n, least, most uint32) {
	if n < least || n > most {
		c.refuse(key, "%d is out of range: use %d to %d", n, least, most)
	}
}

func (c *checker) capacity(t *roomdv1.RoomType) {
	switch n := t.GetCapacity(); {
	case t.GetHideRoster():
		c.count("capacity", n, 1, limits.HiddenSeats)
	case n > limits.Seats && n <= limits.HiddenSeats:
		c.refuse("capacity", "%d is out of range: use 1 to %d, or up to %d with hide_roster", n, limits.Seats, limits.HiddenSeats)
	default:
		c.count("capacity", n, 1, limits.Seats)
	}
}

func (c *checker) choice(key string, value protoreflect.Enum, need presence) {
	choices := words.Choices(value.Descriptor())
	switch {
	case value.Number() == 0 && need == required:
		c.refuse(key, "is required: choose %s", choices)
	case value.Descriptor().Values().ByNumber(value.Number()) == nil:
		c.refuse(key, "%d is unknown: choose %s", value.Number(), choices)
	}
}

func (c *checker) duration(key string, d *durationpb.Duration, need presence, least, most time.Duration) {
	span := words.Duration(least) + " to " + words.Duration(most)
	if c.inGo && least == 0 {
		span = "1ns to " + words.Duration(most) + " (zero counts as left out, so for none give time.Nanosecond)"
	}
	switch {
	case d == nil:
		if need == required {
			c.refuse(key, "is required: give a duration from %s", span)
		}
	case !d.IsValid():
		c.refuse(key, "is not a valid duration: use %s", span)
	case d.AsDuration() < least || d.AsDuration() > most:
		c.refuse(key, "%s is out of range: use %s", words.Duration(d.AsDuration()), span)
	}
}

func (c *checker) wait(t *roomdv1.RoomType) {
	switch policy := t.GetOnLoss(); {
	case policy == roomdv1.LossPolicy_LOSS_POLICY_WAIT && t.GetWait() == nil:
		c.refuse("wait", "is required when on_loss is wait: give a duration such as 2m")
	case policy == roomdv1.LossPolicy_LOSS_POLICY_WAIT:
		c.duration("wait", t.GetWait(), required, 10*time.Millisecond, 30*day)
	case policy != roomdv1.LossPolicy_LOSS_POLICY_UNSPECIFIED && t.GetWait() != nil:
		c.refuse("wait", "has no effect when on_loss is %s: remove it, or set on_loss to wait", words.Of(policy))
	}
}
