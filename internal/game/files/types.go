package files

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// MaxTypesSize is the largest file that ParseTypes reads, in bytes.
const MaxTypesSize = limits.Request

const maxReported = 50

var fields = (*roomdv1.RoomType)(nil).ProtoReflect().Descriptor().Fields()

// ParseTypes reads, checks and fills every declaration in a file: one a document,
// or a list of them. On any fault it returns none, and an error with a line
// "FILE:LINE: cause" for each fault.
//
// A file's keys are the field names of roomd.v1.RoomType. Values may be spelled
// loosely, but one that could mean two things is refused.
//
//	           accepted                                  refused
//	durations  500ms, 1.5s, 30 s, 1m 30s, 2 min, 7d, 0   30, 1m30, 1,5s
//	numbers    8, "8", 8.0; 010 is ten                   8.5, 1,000, 1.000
//	choices    release_seat, Release-Seat, releaseSeat   other words
//	switches   true, yes, on; false, no, off             1, 0
//
// Both m and M are minutes. A key with no value counts as left out. Any line
// ending, non-breaking spaces and curly quotes are accepted. Unknown or repeated
// keys, a repeated type name, indenting with tabs and an empty file are refused.
//
// Up to 50 faults are reported together, though a syntax error hides those in its
// own document and after it. A missing key is reported at its type's first line.
func ParseTypes(filename string, data []byte) ([]*roomdv1.RoomType, error) {
	if len(data) > MaxTypesSize {
		return nil, fmt.Errorf("%s: the file is too large: the limit is %d bytes", filename, MaxTypesSize)
	}
	text, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filename, err)
	}
	text = cleanText(text)
	if at := undecoded.FindStringIndex(text); at != nil {
		return nil, fmt.Errorf("%s:%d: the line is not valid UTF-8: save the file as UTF-8", filename, 1+strings.Count(text[:at[0]], "\n"))
	}
	documents, syntax := readDocuments(text)
	p := parser{entries: map[*yaml.Node]entries{}, declaredAt: map[string]int{}}
	for _, document := range documents {
		if list := resolve(document); list.Kind == yaml.SequenceNode {
			for _, item := range list.Content {
				p.declaration(item)
			}
		} else {
			p.declaration(document)
		}
	}
	if syntax != nil {
		p.faults = append(p.faults, *syntax)
	}
	if len(p.faults) == 0 && len(p.types) == 0 {
		p.refuse(1, "the file is empty: it declares no room type")
	}
	if len(p.faults) > 0 {
		return nil, join(filename, p.faults)
	}
	return p.types, nil
}

// ParseType reads one declaration that a program has written as JSON, with a file's keys. Its error has no line numbers.
func ParseType(data []byte) (*roomdv1.RoomType, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil || len(document.Content) != 1 {
		return nil, fmt.Errorf("%.64q is not a room type", data)
	}
	p := parser{entries: map[*yaml.Node]entries{}, declaredAt: map[string]int{}}
	p.declaration(document.Content[0])
	if len(p.types) == 0 {
		return nil, fmt.Errorf("%.64q is not a room type", data)
	}
	var messages []string
	for _, f := range p.faults {
		messages = append(messages, f.message)
	}
	if len(messages) > 0 {
		return nil, fmt.Errorf("room type %.64q: %s", p.types[0].GetName(), strings.Join(messages, "; "))
	}
	return p.types[0], nil
}

type fault struct {
	line    int
	message string
}

func join(filename string, faults []fault) error {
	slices.SortStableFunc(faults, func(a, b fault) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	seen := map[fault]bool{} // a fault under an anchor is met once for each use
	for _, f := range faults {
		if seen[f] {
			continue
		}
		if seen[f] = true; len(seen) <= maxReported {
			errs = append(errs, fmt.Errorf("%s:%d: %s", filename, f.line, f.message))
		}
	}
	if len(seen) > maxReported {
		errs = append(errs, fmt.Errorf("%s: and %d more", filename, len(seen)-maxReported))
	}
	return errors.Join(errs...)
}

type parser struct {
	types      []*roomdv1.RoomType
	faults     []fault
	entries    map[*yaml.Node]entries // nil while that mapping is being read
	declaredAt map[string]int
	count      int
}

// entries is a mapping with its merges applied, by key.
type entries map[string]entry

type entry struct {
	line  int
	value *yaml.Node // nil under a key that was misspelled, and so is already refused
}

func (p *parser) refuse(line int, format string, args ...any) {
	p.faults = append(p.faults, fault{line, fmt.Sprintf(format, args...)})
}

func (p *parser) declaration(node *yaml.Node) {
	if isNull(resolve(node)) {
		return
	}
	if p.count++; p.count > roomtype.MaxPerApply {
		if p.count == roomtype.MaxPerApply+1 {
			p.refuse(node.Line, "too many room types: the limit is %d a file", roomtype.MaxPerApply)
		}
		return
	}
	before := len(p.faults)
	given := p.mapping(node)
	if len(given) == 0 && len(p.faults) > before {
		return // not a declaration at all, so a list of missing keys would only hide the cause
	}
	lineOf := func(key string) int { return cmp.Or(given[key].line, node.Line) }
	t, refused := p.build(given, lineOf)
	for _, problem := range roomtype.Problems(t) {
		if !refused[problem.Key] {
			p.refuse(lineOf(problem.Key), "%s", problem.Message)
		}
	}
	if first, taken := p.declaredAt[t.Name]; taken && t.Name != "" {
		p.refuse(max(node.Line, lineOf("name")), "room type %.64q is declared twice: first on line %d", t.Name, first)
	} else {
		p.declaredAt[t.Name] = lineOf("name")
	}
	roomtype.Fill(t)
	p.types = append(p.types, t)
}

// mustBeGiven holds the keys whose absence a RoomType cannot show, with advice.
var mustBeGiven = map[string]string{
	"tick_rate": fmt.Sprintf("give 1 to %d ticks a second, or 0 to run only when something happens", limits.TickRate),
	"capacity":  fmt.Sprintf("give 1 to %d seats", limits.Seats),
}

// build converts the values, and returns the keys that it had to refuse.
func (p *parser) build(given entries, lineOf func(key string) int) (t *roomdv1.RoomType, refused map[string]bool) {
	t, refused = &roomdv1.RoomType{}, map[string]bool{}
	for i := range fields.Len() {
		field := fields.Get(i)
		key := string(field.Name())
		switch e, ok := given[key]; {
		case ok && e.value == nil:
			refused[key] = true
		case !ok || isNull(e.value):
			if advice, must := mustBeGiven[key]; must {
				p.refuse(lineOf(key), "%s is required: %s", key, advice)
				refused[key] = true
			}
		default:
			if value, err := convert(field, e.value); err != nil {
				p.refuse(e.line, "%s %v", key, err)
				refused[key] = true
			} else {
				t.ProtoReflect().Set(field, value)
			}
		}
	}
	return t, refused
}

// mapping reads each mapping once, so that aliases cannot multiply the work.
func (p *parser) mapping(ref *yaml.Node) entries {
	node := resolve(ref)
	if node.Kind != yaml.MappingNode {
		p.refuse(ref.Line, `expected a room type, as lines of "key: value" with a space after the colon`)
		return nil
	}
	if known, ok := p.entries[node]; ok {
		if known == nil {
			p.refuse(ref.Line, "anchor %.64q is merged into itself", node.Anchor)
		}
		return known
	}
	p.entries[node] = nil
	own, inherited, seenAt := entries{}, entries{}, map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, line, value := resolve(pair[0]).Value, pair[0].Line, pair[1]
		switch first, repeated := seenAt[key]; {
		case repeated:
			p.refuse(line, "key %.64q is given twice: first on line %d", key, first)
			continue
		case key == "<<":
			p.merge(inherited, value)
		case fields.ByName(protoreflect.Name(key)) != nil:
			own[key] = entry{line, resolve(value)}
		default:
			if near := nearestKey(key); near != "" {
				p.refuse(line, "unknown key %.64q: did you mean %s?", key, near)
				inherited[near] = entry{line: line}
			} else {
				p.refuse(line, "unknown key %.64q: the keys are %s", key, allKeys())
			}
		}
		seenAt[key] = line
	}
	own.inherit(inherited)
	p.entries[node] = own
	return own
}

func (p *parser) merge(into entries, value *yaml.Node) {
	sources := []*yaml.Node{value}
	if list := resolve(value); list.Kind == yaml.SequenceNode {
		sources = list.Content
	}
	if len(sources) > roomtype.MaxPerApply {
		p.refuse(value.Line, "too many merges: the limit is %d", roomtype.MaxPerApply)
		return
	}
	for _, source := range sources {
		into.inherit(p.mapping(source))
	}
}

func (e entries) inherit(from entries) {
	for key, value := range from {
		if _, ok := e[key]; !ok {
			e[key] = value
		}
	}
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }
