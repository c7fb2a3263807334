package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/sdk/client"
)

// inputLine is a line of standard input, or why it cannot be read.
type inputLine struct {
	number int
	text   []byte
	err    error
}

// lineSource is standard input, for one session after another.
type lineSource struct {
	lines  chan inputLine
	unsent *inputLine // read for a session that stopped before it could take it
}

func newLineSource(ctx context.Context, input io.Reader) *lineSource {
	s := &lineSource{lines: make(chan inputLine)}
	// Nothing can interrupt a read of standard input, so this goroutine is not waited for.
	go readLines(ctx, input, s.lines)
	return s
}

func (s *lineSource) next(ctx context.Context) (line inputLine, more bool) {
	if s.unsent != nil {
		line, s.unsent = *s.unsent, nil
		return line, true
	}
	select {
	case <-ctx.Done():
	case line, more = <-s.lines:
	}
	return line, more
}

// sendLines makes a command of each line, until the input, the session or ctx ends.
func (s *lineSource) sendLines(ctx context.Context, env *Env, session *client.Session) {
	sender := lineSender{session: session}
	for ctx.Err() == nil {
		line, more := s.next(ctx)
		if !more {
			return
		}
		err := line.err
		if err == nil {
			err = sender.send(ctx, line.text)
		}
		if err != nil && (ctx.Err() != nil || session.Err() != nil) {
			s.unsent = &line
			return
		}
		if err != nil {
			report(env.Stderr, fmt.Errorf("line %d was not sent: %w", line.number, err))
		}
	}
}

func readLines(ctx context.Context, input io.Reader, lines chan<- inputLine) {
	defer close(lines)
	reader := bufio.NewReaderSize(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), limits.Request)
	for number := 1; ; number++ {
		line := inputLine{number: number}
		text, err := reader.ReadSlice('\n')
		for errors.Is(err, bufio.ErrBufferFull) {
			line.err = fmt.Errorf("it is longer than %d bytes", limits.Request)
			text, err = reader.ReadSlice('\n')
		}
		if err != nil && !errors.Is(err, io.EOF) {
			line.err = fmt.Errorf("read standard input: %w", err)
		}
		// Files joined with cat each bring their own byte-order mark.
		line.text = bytes.Clone(bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff"))))
		if len(line.text) > 0 || line.err != nil {
			select {
			case lines <- line:
			case <-ctx.Done():
				return
			}
		}
		if err != nil {
			return
		}
	}
}

// lineSender sends commands no faster than the room takes them.
type lineSender struct {
	session *client.Session
	latest  *client.Command
	pacer   *client.Command // one command in each window
}

func (s *lineSender) send(ctx context.Context, text []byte) error {
	name, body, err := parseCommand(text)
	if err != nil {
		return err
	}
	command, err := s.session.Command(name, body)
	if errors.Is(err, client.ErrLimit) && s.latest != nil {
		if err := s.latest.Durable(ctx); err != nil {
			return err
		}
		command, err = s.session.Command(name, body)
	}
	if err != nil {
		return err
	}
	s.latest = command
	// A leave comes after every command already made, so few may be waiting when an interrupt comes.
	if command.Seq%limits.PendingCommands == 0 {
		if s.pacer != nil {
			_ = s.pacer.Answer(ctx, nil) // its outcome prints as an event
		}
		s.pacer = command
	}
	return nil
}

func parseCommand(text []byte) (name string, body json.RawMessage, err error) {
	const form = `write {"name":NAME,"body":VALUE}`
	if !utf8.Valid(text) {
		return "", nil, errors.New("it is not valid UTF-8")
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(text, &fields); err != nil {
		if _, ok := errors.AsType[*json.SyntaxError](err); ok {
			return "", nil, fmt.Errorf("it is not JSON (%w): %s", err, form)
		}
		return "", nil, errors.New("it is not a JSON object: " + form)
	}
	for key := range fields {
		if key != "name" && key != "body" {
			return "", nil, fmt.Errorf("it has the unknown key %q: %s", key, form)
		}
	}
	if json.Unmarshal(fields["name"], &name) != nil || name == "" {
		return "", nil, errors.New(`its "name" is missing, empty or not a string: ` + form)
	}
	return name, fields["body"], nil
}
