package rollback

import (
	"slices"

	"github.com/roomd-dev/roomd/internal/lockstep"
)

// SealFrom adds the integrity check that this session expects of a peer.
func (s *Session) SealFrom(from int, body []byte) []byte {
	m := s.mesh
	if lockstep.IsControl(body) {
		return lockstep.Seal(slices.Clone(body), 0, m.controlKey(from, s.config.Local))
	}
	// Decode fails for want of the check, but has read First by then.
	var p lockstep.Packet
	_ = p.Decode(body, 0, s.config.Players, m.lacking(from))
	return lockstep.Seal(slices.Clone(body), 0, m.key(from, s.config.Local)^uint32(p.First))
}
