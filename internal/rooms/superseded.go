package rooms

import (
	"strconv"
	"strings"
)

// superseded reports whether a later join of the same client holds the actor's
// seat, or has asked for it. Hellos on two connections may arrive in either order.
func (r *Room) superseded(c *client) bool {
	s, a := r.seatOf[c.actor], r.applicants[c.actor]
	return s != nil && laterJoin(s.session.id, c.hello.GetSession()) || a != nil && laterJoin(a.session.id, c.hello.GetSession())
}

// laterJoin reports whether two sessions' ids are CLIENT#N of one client, and the first has the higher N.
func laterJoin(id, than string) bool {
	client, number, _ := strings.Cut(id, "#")
	other, same := strings.CutPrefix(than, client+"#")
	n, err := strconv.ParseUint(number, 10, 64)
	m, otherErr := strconv.ParseUint(other, 10, 64)
	return same && err == nil && otherErr == nil && n > m
}
