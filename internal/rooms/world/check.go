package world

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func (w *World) checkSpawn(spawned *roomdv1.Entity) error {
	switch {
	case w.byID[spawned.GetId()] != nil:
		return errors.New("the id is taken")
	case w.stored:
		return nil
	case len(w.byID) >= limits.WithMargin(limits.Entities):
		return fmt.Errorf("the room has %d entities: the limit is %d", len(w.byID), limits.Entities)
	}
	return errors.Join(limits.CheckID("its id", spawned.GetId()), limits.CheckText("its kind", spawned.GetKind()), checkAudience(spawned.GetAudience()))
}

func (w *World) checkField(e *record, field *roomdv1.Field, isNew bool) error {
	if w.stored {
		return nil
	}
	if len(field.GetValue()) == 0 {
		return fmt.Errorf("field %q has no value", field.GetName())
	}
	if err := value.CheckFromGame("its value", field.GetValue(), limits.WithMargin(limits.State)); err != nil {
		return fmt.Errorf("field %q: %w", field.GetName(), err)
	}
	switch {
	case !isNew:
		return nil
	case len(e.Fields) == limits.Fields:
		return fmt.Errorf("it has more than %d fields", limits.Fields)
	}
	return limits.CheckText("a field's name", field.GetName())
}

func checkAudience(audience *roomdv1.Audience) error {
	for _, names := range [][]string{audience.GetActors(), audience.GetGroups()} {
		for _, name := range names {
			if !utf8.ValidString(name) {
				return fmt.Errorf("the name %q in its audience is not valid UTF-8", name)
			}
		}
	}
	return nil
}
