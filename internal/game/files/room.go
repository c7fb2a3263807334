package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/roomd-dev/roomd/internal/game/roomtype"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	formatName = "roomd-room"
	roomFormat = 1

	// maxRoomSize holds the largest state in its smallest fields, indented, in UTF-16.
	maxRoomSize = 512 << 20
)

type roomFile struct {
	Format   string          `json:"format"`
	Version  int             `json:"version"`
	Snapshot json.RawMessage `json:"snapshot"`
}

// EncodeRoom gives the file for a snapshot: the same bytes for the same snapshot.
// It is JSON that holds a roomd.v1.Snapshot whole, with each stored value as the
// base64 of its CBOR. It is ASCII, so no shell's code page changes it.
func EncodeRoom(snapshot *roomdv1.Snapshot) ([]byte, error) {
	body, err := protojson.Marshal(snapshot)
	if err == nil {
		body, err = json.MarshalIndent(roomFile{formatName, roomFormat, body}, "", "  ")
	}
	if err != nil {
		return nil, fmt.Errorf("export room %s: %w", snapshot.GetRoomId(), err)
	}
	out := make([]byte, 0, len(body)+1)
	for _, r := range string(body) {
		if r < unicode.MaxASCII {
			out = append(out, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return append(out, '\n'), nil
}

var errNotAnExport = errors.New("it is not a file from `roomd rooms export`")

// ReadRoom reads what EncodeRoom wrote.
func ReadRoom(source io.Reader) (*roomdv1.Snapshot, error) {
	data, err := io.ReadAll(io.LimitReader(source, maxRoomSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxRoomSize {
		return nil, fmt.Errorf("%w: it is over %d bytes", errNotAnExport, maxRoomSize)
	}
	text, err := decode(data)
	if err != nil {
		return nil, err
	}
	f, err := parseRoom([]byte(strings.Trim(text, "\ufeff \t\r\n")))
	switch {
	case err != nil:
		return nil, err
	case f.Format != formatName || f.Version < 1:
		return nil, errNotAnExport
	case f.Version > roomFormat:
		return nil, fmt.Errorf("the file is in format %d, and this release reads format %d: update roomd", f.Version, roomFormat)
	case len(f.Snapshot) == 0:
		return nil, errors.New("the file holds no snapshot")
	}
	snapshot := new(roomdv1.Snapshot)
	if err := protojson.Unmarshal(f.Snapshot, snapshot); err != nil {
		return nil, fmt.Errorf("its snapshot is damaged, or from a later release: %w", err)
	}
	if err := roomtype.Check(snapshot.GetType()); err != nil {
		return nil, fmt.Errorf("its room type is damaged: %w", err)
	}
	roomtype.Fill(snapshot.GetType())
	return snapshot, nil
}

func parseRoom(text []byte) (f roomFile, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	err = decoder.Decode(&f)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return f, fmt.Errorf("%w: line %d: %w", errNotAnExport, 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		return f, fmt.Errorf("%w: its %q cannot be a %s", errNotAnExport, mistyped.Field, mistyped.Value)
	}
	switch {
	case errors.Is(err, io.EOF):
		return f, errors.New("the file is empty")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return f, errors.New("the file is cut short: export the room again")
	case err != nil:
		return f, errNotAnExport
	case decoder.InputOffset() < int64(len(text)):
		return f, errors.New("more text follows the room: keep one export in a file")
	}
	return f, nil
}
