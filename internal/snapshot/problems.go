package snapshot

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// The codes of problems. The first five stop all writes, the next stops those of some rooms, and the rest are warnings.
const (
	Unreachable    = "unreachable"
	WrongStore     = "wrong_store"
	DiskFull       = "disk_full"
	BadSetting     = "bad_setting"
	Unsupported    = "unsupported"
	SickStream     = "sick_stream"
	LostWrites     = "lost_writes"
	FewCopies      = "few_copies"
	SyncUnverified = "sync_unverified"
)

// Codes lists them all.
var Codes = []string{Unreachable, WrongStore, DiskFull, BadSetting, Unsupported, SickStream, LostWrites, FewCopies, SyncUnverified}

// problem is an error that operators are shown.
type problem struct{ code, detail string }

var errNoAnswer = &problem{Unreachable, "NATS does not answer"}

func problemf(code, format string, args ...any) error {
	return &problem{code, fmt.Sprintf(format, args...)}
}

func (p *problem) Error() string { return p.detail }

func (p *problem) failing() bool {
	return p.code != SickStream && p.code != LostWrites && p.code != FewCopies && p.code != SyncUnverified
}

// codeOf is "" for an error that is not a *problem.
func codeOf(err error) string {
	if p, ok := errors.AsType[*problem](err); ok {
		return p.code
	}
	return ""
}

// NeedsRepair reports whether an error is one of a stream that only an operator can put right.
func NeedsRepair(err error) bool { return codeOf(err) == WrongStore || codeOf(err) == BadSetting }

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
		if f.found == nil {
			f.found = map[string]*problem{}
		}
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

// list gives the problems in the order of their topics.
func (f *findings) list() (problems []*problem) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.found) > 0 {
		for _, topic := range slices.Sorted(maps.Keys(f.found)) {
			problems = append(problems, f.found[topic])
		}
	}
	return problems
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
// What is wrong with only some of its streams is one problem, SickStream.
func (s *Logs) Problems() (problems []*roomdv1.StoreProblem) {
	var names []string
	var causes []*problem
	streams := s.streamsThat(anyStream)
	for _, t := range streams {
		if p := t.problem(); p != nil {
			names, causes = append(names, t.number.Name()), append(causes, p)
		}
	}
	found := s.findings.list()
	switch {
	case s.findings.failing():
		found = append(slices.DeleteFunc(causes, func(p *problem) bool { return p == errNoAnswer }), found...)
	case len(causes) == 0 && !s.answers():
		found = slices.Insert(found, 0, errNoAnswer)
	case len(causes) == len(streams) || !s.answers():
		found = append(causes, found...)
	case len(causes) > 0:
		found = slices.Insert(found, 0, sickStreams(names, len(streams), causes[0]))
	}
	for _, p := range found {
		if !slices.ContainsFunc(problems, func(listed *roomdv1.StoreProblem) bool { return listed.GetCode() == p.code }) {
			problems = append(problems, &roomdv1.StoreProblem{Store: "nats", Code: p.code, Detail: p.detail, Failing: p.failing()})
		}
	}
	return problems
}

func sickStreams(names []string, of int, first *problem) *problem {
	return &problem{SickStream, fmt.Sprintf("%d of %d streams cannot store rooms, and new rooms go to the others (see `roomd streams`). %s: %s", len(names), of, names[0], first.detail)}
}
