package cli

import (
	"fmt"
	"slices"
	"strings"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// sightView is a seat's groups, and where it looks from.
type sightView struct {
	Groups    []string  `json:"groups"`
	LooksFrom string    `json:"looksFrom"` // an entity's id
	Point     []float64 `json:"point"`
	Radius    float64   `json:"radius"` // negative for no limit
}

func sightOf(state *roomdv1.State, actor string) sightView {
	var v *roomdv1.Viewer
	if i := slices.IndexFunc(state.GetViewers(), func(v *roomdv1.Viewer) bool { return v.GetActor() == actor }); i >= 0 {
		v = state.GetViewers()[i]
	}
	return sightView{append([]string{}, v.GetGroups()...), v.GetEntity(), append([]float64{}, v.GetPoint()...), v.GetRadius()}
}

func (s sightView) phrases() []string {
	phrases := groupPhrases(s.Groups)
	switch {
	case s.Radius < 0:
		return append(phrases, "sees at any distance")
	case s.LooksFrom != "":
		return append(phrases, fmt.Sprintf("sees %v around %s", s.Radius, s.LooksFrom))
	case len(s.Point) > 0:
		return append(phrases, fmt.Sprintf("sees %v around %v", s.Radius, s.Point))
	}
	return phrases
}

func groupPhrases(groups []string) (phrases []string) {
	for _, group := range groups {
		phrases = append(phrases, "group "+group)
	}
	return phrases
}

func (e entityView) seenBy() string {
	text := "everyone"
	if names := slices.Concat(e.Audience, groupPhrases(e.Groups)); len(names) > 0 {
		text = "only " + strings.Join(names, ", ")
	} else if e.Audience != nil {
		return "nobody"
	}
	if e.InRange {
		text += " in range"
	}
	return text
}
