package roomtype

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// maxMasterClaims is the most claims that a type can name for its master client.
const maxMasterClaims = 32

// ClaimsFor returns what the authority of a room may know of a token's custom
// claims, which are a JSON object or empty. A master client is another player,
// and gets only those that the type names.
func ClaimsFor(t *roomdv1.RoomType, claims string) string {
	if !PlayerRun(t) {
		return claims
	}
	var named map[string]json.RawMessage
	if json.Unmarshal([]byte(claims), &named) != nil {
		return ""
	}
	maps.DeleteFunc(named, func(name string, _ json.RawMessage) bool { return !slices.Contains(t.GetMasterClaims(), name) })
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // escapes could take the claims past their limit
	if len(named) == 0 || encoder.Encode(named) != nil {
		return ""
	}
	return strings.TrimSpace(text.String())
}

func (c *checker) masterClaims(t *roomdv1.RoomType) {
	const key = "master_claims"
	switch names := t.GetMasterClaims(); {
	case len(names) == 0:
	case !PlayerRun(t):
		c.refuse(key, "has no effect unless authority is player: remove it, since any other authority gets every claim")
	case len(names) > maxMasterClaims:
		c.refuse(key, "names %d claims: the limit is %d", len(names), maxMasterClaims)
	default:
		for _, name := range names {
			if err := limits.CheckText("a name", name); err != nil {
				c.refuse(key, "is not allowed: %v", err)
			} else if name == "*" || strings.ContainsAny(name, ",; \t\n") {
				c.refuse(key, "%.80q is not one claim's name: list each by itself, as in [name, rank]", name)
			}
		}
	}
}
