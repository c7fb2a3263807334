package files

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/roomd-dev/roomd/internal/base/words"
)

// Checked is a declaration that can name its own faults, each by its key.
type Checked interface {
	Check(refuse func(key, message string))
}

// Parse is ParseTypes for a struct whose JSON names, one of them "name", are the keys. Its fields
// may be strings, lists of them, bools, ints, floats, durations, or a json.RawMessage for any value.
func Parse[T Checked](noun, filename string, data []byte) ([]T, error) {
	var keys []string
	for field := range reflect.TypeFor[T]().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, key)
	}
	var all []T
	p := newParser(noun, keys)
	err := p.file(filename, data, func(d declaration) {
		var value T
		unread := false
		for i, key := range keys {
			field := reflect.ValueOf(&value).Elem().Field(i)
			if e, ok := d.given[key]; ok && e.value == nil {
				unread = true
			} else if ok && !isNull(e.value) {
				if err := p.setField(field, e.value); err != nil {
					p.refuse(e.line, "%s %v", key, err)
					unread = true
				}
			}
			if key == "name" {
				p.claimName(d, field.String())
			}
		}
		// Keys depend on each other, so one that could not be read would make others seem at fault.
		if !unread {
			value.Check(func(key, message string) { p.refuse(d.lineOf(key), "%s", message) })
		}
		all = append(all, value)
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

func (p *parser) setField(field reflect.Value, node *yaml.Node) (err error) {
	var value any
	switch text := strings.TrimSpace(node.Value); {
	case field.Type() == reflect.TypeFor[json.RawMessage]():
		value, err = p.parseJSON(node)
	case field.Kind() == reflect.Slice:
		value, err = parseNames(node)
	case node.Kind != yaml.ScalarNode:
		err = errNotOne
	case field.Kind() == reflect.Pointer:
		field.Set(reflect.New(field.Type().Elem()))
		return p.setField(field.Elem(), node)
	case field.Kind() == reflect.String:
		value = text
	case field.Kind() == reflect.Bool:
		value, err = parseBool(text)
	case field.Kind() == reflect.Int:
		value, err = parseCount(text)
	case field.Kind() == reflect.Float64:
		value, err = parseNumber(text)
	default:
		value, err = parsePositiveDuration(text)
	}
	if err == nil {
		field.Set(reflect.ValueOf(value).Convert(field.Type()))
	}
	return err
}

// parsePositiveDuration refuses 0, which a struct could not tell from a value that was left out.
func parsePositiveDuration(text string) (any, error) {
	d, err := words.ParseDuration(text)
	if err == nil && d == 0 {
		err = errors.New("must be more than 0s")
	}
	return d, err
}

var (
	numberPattern = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)$`)
	maybeGrouped  = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}\.\d{3}$`)
)

func parseNumber(text string) (float64, error) {
	if !numberPattern.MatchString(text) {
		return 0, fmt.Errorf("%.64q is not a number: write digits and at most a point, such as 1500 or 2.5", text)
	}
	if maybeGrouped.MatchString(text) {
		return 0, fmt.Errorf("%s could mean two things: write %s or %[1]s0", text, strings.Replace(text, ".", "", 1))
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, fmt.Errorf("%.64s is far too large", text)
	}
	return n, nil
}

func (p *parser) parseJSON(node *yaml.Node) (json.RawMessage, error) {
	if err := p.checkText(node, map[*yaml.Node]bool{}); err != nil {
		return nil, err
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, fmt.Errorf("cannot be read: %s", strings.Join(strings.Fields(errorPrefix.ReplaceAllString(err.Error(), "")), " "))
	}
	text, err := json.Marshal(value)
	if err != nil {
		return nil, errors.New("must be what JSON can hold: text as keys, and finite numbers")
	}
	return text, nil
}

// checkText refuses free text that cleanText has changed, and keeps a date as the text that it is.
func (p *parser) checkText(node *yaml.Node, seen map[*yaml.Node]bool) error {
	if node = resolve(node); seen[node] {
		return nil
	}
	if seen[node] = true; node.ShortTag() == "!!timestamp" {
		node.Tag = "!!str"
	}
	if node.Kind == yaml.ScalarNode && p.changedText(node.Value) {
		return fmt.Errorf(`has a curly quote, an odd space or an invisible character in %.64q: remove it, or write it in double quotes as in "\u2019"`, node.Value)
	}
	for _, child := range node.Content {
		if err := p.checkText(child, seen); err != nil {
			return err
		}
	}
	return nil
}

// changedText reports whether a line of a value is in the file only once that is cleaned.
func (p *parser) changedText(value string) bool {
	if p.cleaned == p.typed {
		return false
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); !strings.Contains(p.typed, line) && strings.Contains(p.cleaned, line) {
			return true
		}
	}
	return false
}
