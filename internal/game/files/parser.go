package files

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/roomd-dev/roomd/internal/game/roomtype"
)

const maxReported = 50

// file calls each for every declaration in a file, and returns all the faults that were found.
func (p *parser) file(filename string, data []byte, each func(declaration)) error {
	if len(data) > MaxTypesSize {
		return fmt.Errorf("%s: the file is too large: the limit is %d bytes", filename, MaxTypesSize)
	}
	text, err := decode(data)
	if err != nil {
		return fmt.Errorf("%s: %w", filename, err)
	}
	p.typed, text = endLines(text), cleanText(text)
	p.cleaned = text
	if at := undecoded.FindStringIndex(text); at != nil {
		return fmt.Errorf("%s:%d: the line is not valid UTF-8: save the file as UTF-8", filename, 1+strings.Count(text[:at[0]], "\n"))
	}
	documents, syntax := readDocuments(text)
	for _, document := range documents {
		if list := resolve(document); list.Kind == yaml.SequenceNode {
			for _, item := range list.Content {
				p.declaration(item, each)
			}
		} else {
			p.declaration(document, each)
		}
	}
	if syntax != nil {
		p.faults = append(p.faults, *syntax)
	}
	if len(p.faults) == 0 && p.count == 0 {
		p.refuse(1, "the file is empty: it declares no %s", p.noun)
	}
	if len(p.faults) > 0 {
		return join(filename, p.faults)
	}
	return nil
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
	noun           string // what the file declares
	keys           []string
	typed, cleaned string // the file's text before and after cleanText
	faults         []fault
	entries        map[*yaml.Node]entries // nil while that mapping is being read
	declaredAt     map[string]int
	count          int
}

func newParser(noun string, keys []string) *parser {
	return &parser{noun: noun, keys: keys, entries: map[*yaml.Node]entries{}, declaredAt: map[string]int{}}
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

func (p *parser) declaration(node *yaml.Node, each func(declaration)) {
	if isNull(resolve(node)) {
		return
	}
	if p.count++; p.count > roomtype.MaxPerApply {
		if p.count == roomtype.MaxPerApply+1 {
			p.refuse(node.Line, "too many %ss: the limit is %d a file", p.noun, roomtype.MaxPerApply)
		}
		return
	}
	before := len(p.faults)
	given := p.mapping(node)
	if len(given) == 0 && len(p.faults) > before {
		return // not a declaration at all, so a list of missing keys would only hide the cause
	}
	each(declaration{given, node.Line})
}

// declaration is one mapping at the top of a file.
type declaration struct {
	given entries
	line  int
}

func (d declaration) lineOf(key string) int { return cmp.Or(d.given[key].line, d.line) }

func (p *parser) claimName(d declaration, name string) {
	if first, taken := p.declaredAt[name]; taken && name != "" {
		p.refuse(max(d.line, d.lineOf("name")), "%s %.64q is declared twice: first on line %d", p.noun, name, first)
	} else {
		p.declaredAt[name] = d.lineOf("name")
	}
}

// mapping reads each mapping once, so that aliases cannot multiply the work.
func (p *parser) mapping(ref *yaml.Node) entries {
	node := resolve(ref)
	if node.Kind != yaml.MappingNode {
		p.refuse(ref.Line, `expected a %s, as lines of "key: value" with a space after the colon`, p.noun)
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
		case slices.Contains(p.keys, key):
			own[key] = entry{line, resolve(value)}
		default:
			if near := nearestKey(key, p.keys); near != "" {
				p.refuse(line, "unknown key %.64q: did you mean %s?", key, near)
				inherited[near] = entry{line: line}
			} else {
				p.refuse(line, "unknown key %.64q: the keys are %s", key, strings.Join(p.keys, ", "))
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
