package main

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
)

// What a run counts.
const (
	rooms = iota
	grpcPlayers
	socketPlayers
	events
	drains
	kills
	stops
)

var countNames = [...]string{"rooms opened or matched", "gRPC players", "WebSocket players", "events", "drains", "hosts killed", "hosts stopped"}

type counts [len(countNames)]atomic.Int64

func (c *counts) add(what int) { c[what].Add(1) }

func (c *counts) String() string {
	var parts []string
	for what, name := range countNames {
		parts = append(parts, fmt.Sprintf("%d %s", c[what].Load(), name))
	}
	return strings.Join(parts, ", ")
}

// enough refuses a run in which too little happened for a leak to show.
func (c *counts) enough(duration time.Duration) error {
	var errs []error
	for what, name := range countNames {
		least := int64(1)
		if what < drains {
			least = 2*kinds + int64(duration/(5*stay))
		}
		if got := c[what].Load(); got < least {
			errs = append(errs, fmt.Errorf("there were %d %s: a run of %s needs %d", got, name, duration, least))
		}
	}
	return errors.Join(errs...)
}
