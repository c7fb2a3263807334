package tracker

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/roomd-dev/roomd/internal/game/entity"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// sightTag is the key of the struct tag that says who gets a field, and how.
const sightTag = "room"

// readTags puts what the members' tags say in c.rules.
func (c *Codec) readTags() error {
	c.rules = new(roomdv1.Kind)
	for _, m := range c.shape.members {
		for word := range strings.SplitSeq(m.sight, ",") {
			if err := c.readTag(m, strings.TrimSpace(word)); err != nil {
				return fmt.Errorf("field %q, of type %s: %w", m.name, m.typ, err)
			}
		}
	}
	return entity.CheckKind(c.rules)
}

func (c *Codec) readTag(m member, word string) error {
	rules, zero := c.rules, reflect.Zero(m.typ)
	switch text, isPrecision := strings.CutPrefix(word, "precision="); {
	case word == "":
	case word == "private":
		rules.Private = append(rules.Private, m.name)
	case word == "position":
		if !zero.CanFloat() && !zero.CanInt() && !zero.CanUint() {
			return errors.New("a position is two or three fields that are numbers")
		}
		if !slices.Contains(rules.Position, m.name) {
			rules.Position, c.position = append(rules.Position, m.name), append(c.position, m.index)
		}
	case word == "owner":
		if m.kind != reflect.String || rules.Owner != "" {
			return errors.New("the owner is one field, which is a room.Actor or another string")
		}
		rules.Owner, c.owner = m.name, m.index
	case isPrecision:
		precision, err := strconv.ParseFloat(text, 64)
		if err != nil || !zero.CanFloat() {
			return fmt.Errorf("%q needs a number, and a field that is a float", word)
		}
		if rules.Precision == nil {
			rules.Precision = map[string]float64{}
		}
		rules.Precision[m.name] = precision
	default:
		return fmt.Errorf("its tag says %q: choose from position, owner, private and precision=0.01", word)
	}
	return nil
}

// Placed reports whether the type has a position.
func (c *Codec) Placed() bool { return len(c.position) > 0 }

// Position reads that of the struct that ptr points to. In two dimensions the third number is 0.
func (c *Codec) Position(ptr any) (at [3]float64) {
	v := c.valueOf(ptr)
	for axis, index := range c.position {
		switch field := v.FieldByIndex(index); {
		case field.CanFloat():
			at[axis] = field.Float()
		case field.CanInt():
			at[axis] = float64(field.Int())
		default:
			at[axis] = float64(field.Uint())
		}
	}
	return at
}

// SetPosition is the opposite of Position. It rounds for a field that is an integer.
func (c *Codec) SetPosition(ptr any, at [3]float64) {
	v := c.valueOf(ptr)
	for axis, index := range c.position {
		switch field := v.FieldByIndex(index); {
		case field.CanFloat():
			field.SetFloat(at[axis])
		case field.CanInt():
			field.SetInt(int64(math.Round(at[axis])))
		default:
			field.SetUint(uint64(math.Round(at[axis])))
		}
	}
}

// Owner reads that of the struct that ptr points to. It is empty if the type has none.
func (c *Codec) Owner(ptr any) string {
	if c.owner == nil {
		return ""
	}
	return c.valueOf(ptr).FieldByIndex(c.owner).String()
}
