package router

import (
	"container/list"
	"slices"

	"github.com/roomd-dev/roomd/internal/cluster/link"
	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// crowd is one room's members at this router, in the order in which they came. It is never empty.
type crowd struct {
	members  list.List
	attached []attached // one for each host and epoch, so seldom more than one
}

// attached counts the attachments that have the same stream and epoch as one.
type attached struct {
	like *attachment
	n    int
}

// all yields the members. The loop may remove the one at hand.
func (c *crowd) all(yield func(*member) bool) {
	for e := c.members.Front(); e != nil; {
		m := e.Value.(*member)
		if e = e.Next(); !yield(m) {
			return
		}
	}
}

func (c *crowd) count(at *attachment, by int) {
	i := slices.IndexFunc(c.attached, func(a attached) bool { return a.like.stream == at.stream && a.like.epoch == at.epoch })
	if i < 0 {
		c.attached = append(c.attached, attached{at, by})
	} else if c.attached[i].n += by; c.attached[i].n == 0 {
		c.attached = slices.Delete(c.attached, i, i+1)
	}
}

// settled reports whether every member has an attachment that is current.
func (c *crowd) settled(links *link.Pool, record *clusterpb.RoomRecord) bool {
	current := 0
	for _, a := range c.attached {
		if a.like.current(links, record) {
			current += a.n
		}
	}
	return current == c.members.Len()
}

// waiting reports whether the members have no host. They are attached together.
func (c *crowd) waiting() bool { return c.members.Front().Value.(*member).attachment.Load() == nil }

// hasPlayer reports whether any member is more than another room's request.
func (c *crowd) hasPlayer() bool {
	for m := range c.all {
		if m.ask == nil {
			return true
		}
	}
	return false
}
