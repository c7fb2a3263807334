package snapshot

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// The codes of problems. The first five stop writes, and the rest are warnings.
const (
	Unreachable    = "unreachable"
	WrongStore     = "wrong_store"
	DiskFull       = "disk_full"
	BadSetting     = "bad_setting"
	Unsupported    = "unsupported"
	LostWrites     = "lost_writes"
	FewCopies      = "few_copies"
	SyncUnverified = "sync_unverified"
)

// Codes lists them all.
var Codes = []string{Unreachable, WrongStore, DiskFull, BadSetting, Unsupported, LostWrites, FewCopies, SyncUnverified}

// problem is an error that operators are shown.
type problem struct{ code, detail string }

func problemf(code, format string, args ...any) error {
	return &problem{code, fmt.Sprintf(format, args...)}
}

func (p *problem) Error() string { return p.detail }

func (p *problem) failing() bool {
	return p.code != LostWrites && p.code != FewCopies && p.code != SyncUnverified
}

// codeOf is "" for an error that is not a *problem.
func codeOf(err error) string {
	if p, ok := errors.AsType[*problem](err); ok {
		return p.code
	}
	return ""
}

// findings holds, by topic, the problem that the last look at that topic found.
type findings struct {
	log *slog.Logger

	mu    sync.Mutex
	found map[string]*problem
}

// note logs a change. An error that is not a *problem leaves the topic as it was.
func (f *findings) note(topic string, err error) {
	now, known := errors.AsType[*problem](err)
	f.mu.Lock()
	defer f.mu.Unlock()
	switch was := f.found[topic]; {
	case err == nil && was != nil:
		delete(f.found, topic)
		f.log.Info("a problem with NATS is over", "code", was.code)
	case known:
		f.found[topic] = now
		switch {
		case was != nil && was.code == now.code && (now.code != LostWrites || was.detail == now.detail):
		case now.failing() || now.code == LostWrites:
			f.log.Error(now.detail, "store", "nats", "code", now.code)
		default:
			f.log.Warn(now.detail, "store", "nats", "code", now.code)
		}
	}
}

func (f *findings) failing() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, p := range f.found {
		if p.failing() {
			return true
		}
	}
	return false
}

// Problems lists what is wrong with the store, or cannot be verified about it.
func (s *Logs) Problems() (problems []*roomdv1.StoreProblem) {
	add := func(p *problem) {
		if !slices.ContainsFunc(problems, func(listed *roomdv1.StoreProblem) bool { return listed.GetCode() == p.code }) {
			problems = append(problems, &roomdv1.StoreProblem{Store: "nats", Code: p.code, Detail: p.detail, Failing: p.failing()})
		}
	}
	if !s.answers() && !s.findings.failing() {
		add(&problem{Unreachable, "NATS does not answer"})
	}
	s.findings.mu.Lock()
	defer s.findings.mu.Unlock()
	for _, topic := range slices.Sorted(maps.Keys(s.findings.found)) {
		add(s.findings.found[topic])
	}
	return problems
}

func (s *Logs) answers() bool {
	return s.medium.Connected() && time.Since(*s.reached.Load()) < attemptTimeout
}

// Healthy reports whether the medium answered lately, can be used, and no write is failing.
func (s *Logs) Healthy() bool { return s.answers() && s.failing.Load() == 0 && !s.findings.failing() }
