package sidecar

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/roomd-dev/roomd/internal/codec/plainjson"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestTheReferenceShowsEveryFrameAsItIsWritten(t *testing.T) {
	page, err := os.ReadFile("../../../docs/self-hosting.md")
	if err != nil {
		t.Fatal(err)
	}
	directions := map[string]proto.Message{">": new(roomdv1.BindRequest), "<": new(roomdv1.BindResponse)}
	shown := map[protoreflect.FullName]bool{}
	for _, block := range strings.Split(string(page), "```json\n")[1:] {
		block, _, _ = strings.Cut(block, "```")
		for line := range strings.Lines(block) {
			arrow, text, _ := strings.Cut(line, " ")
			frame := directions[arrow]
			if frame == nil {
				t.Fatalf("no direction: %s", line)
			}
			if err := plainjson.Unmarshal([]byte(text), frame); err != nil {
				t.Fatalf("%s%v", line, err)
			}
			written, _ := plainjson.Marshal(frame)
			var want, got any
			_, _ = json.Unmarshal([]byte(text), &want), json.Unmarshal(written, &got)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%sis written otherwise:\n%s", line, diff)
			}
			for field := range frame.ProtoReflect().Range {
				shown[field.FullName()] = true
			}
		}
	}
	for _, frame := range directions {
		fields := frame.ProtoReflect().Descriptor().Fields()
		for i := range fields.Len() {
			if name := fields.Get(i).FullName(); !shown[name] {
				t.Errorf("no example shows %s", name)
			}
		}
	}
}
