// Package entity holds the rules on declared state that a game and the platform
// share: what an entity counts toward its limit, and which builds can read it.
package entity

import (
	"fmt"
	"maps"
	"slices"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Compatible returns nil if a build of a game can read state that was stored
// under a schema. Under the version that the build writes, it may have added
// kinds and fields but not dropped or retyped any. Other versions in its range
// are left to its migration.
func Compatible(stored *roomdv1.Schema, game *roomdv1.Game) error {
	if stored == nil {
		return nil
	}
	version := stored.GetVersion()
	if version != game.GetSchema().GetVersion() {
		if version < game.GetOldestVersion() || version > game.GetNewestVersion() {
			return fmt.Errorf("the state has version %d, and this build of %s reads versions %d to %d",
				version, game.GetName(), game.GetOldestVersion(), game.GetNewestVersion())
		}
		return nil
	}
	for _, kind := range stored.GetKinds() {
		if loss := lossIn(kind, game.GetSchema().GetKinds()); loss != "" {
			return fmt.Errorf("this build of %s %s under the same state version, %d: raise the version and migrate",
				game.GetName(), loss, version)
		}
	}
	return nil
}

// lossIn describes what of a stored kind the declared kinds would lose, if anything.
func lossIn(stored *roomdv1.Kind, declared []*roomdv1.Kind) string {
	if len(declared)+len(stored.GetFields()) == 0 {
		return "" // an external authority, which has no fingerprints, lists kinds in its state for their rules
	}
	i := slices.IndexFunc(declared, func(k *roomdv1.Kind) bool { return k.GetName() == stored.GetName() })
	if i < 0 {
		return fmt.Sprintf("drops kind %q", stored.GetName())
	}
	for _, path := range slices.Sorted(maps.Keys(stored.GetFields())) {
		was := stored.GetFields()[path]
		if now, ok := declared[i].GetFields()[path]; !ok {
			return fmt.Sprintf("drops field %q of kind %q", path, stored.GetName())
		} else if now != was {
			return fmt.Sprintf("changes field %q of kind %q from %s to %s", path, stored.GetName(), was, now)
		}
	}
	return ""
}
