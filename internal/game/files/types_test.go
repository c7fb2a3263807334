package files

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/game/roomtype"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const clean = `name: ranked
game: arena
tick_rate: 30
capacity: 10
snapshot_interval: 1s
grace: 30s
on_grace_end: release_seat
empty_timeout: 1m30s
on_drain: transfer
on_loss: replace
`

func ranked() *roomdv1.RoomType {
	return &roomdv1.RoomType{
		Name: "ranked", Game: "arena", TickRate: 30, Capacity: 10,
		Authority:        roomdv1.Authority_AUTHORITY_PLATFORM,
		SnapshotInterval: durationpb.New(time.Second),
		Grace:            durationpb.New(30 * time.Second),
		OnGraceEnd:       roomdv1.GraceEndPolicy_GRACE_END_POLICY_RELEASE_SEAT,
		EmptyTimeout:     durationpb.New(90 * time.Second),
		OnDrain:          roomdv1.DrainPolicy_DRAIN_POLICY_TRANSFER,
		OnLoss:           roomdv1.LossPolicy_LOSS_POLICY_REPLACE,
		Durability:       roomdv1.Durability_DURABILITY_SNAPSHOT,
		Notice:           durationpb.New(time.Second),
		MaxUnprotected:   durationpb.New(10 * time.Second),
		FailoverAfter:    durationpb.New(750 * time.Millisecond),
		AuthorityGrace:   durationpb.New(3 * time.Second),
	}
}

func edit(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func indented(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") + "\n" }

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func expectTypes(t *testing.T, text string, want ...*roomdv1.RoomType) {
	t.Helper()
	got, err := ParseTypes("f.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Error(diff)
	}
}

func TestLooseSpellingsReadAsTheCleanFile(t *testing.T) {
	for name, text := range map[string]string{
		"clean":            clean,
		"byte-order mark":  "\ufeff" + clean,
		"mark after ---":   "---\n\ufeff" + clean,
		"UTF-16 LE":        inUTF16(binary.LittleEndian, "\ufeff"+edit("\n", "\r\n")),
		"UTF-16 BE":        inUTF16(binary.BigEndian, "\ufeff"+clean),
		"Windows-1252":     "# caf\xe9 \x93x\x94 \x85 y\n" + clean,
		"mojibake":         "# it\u00e2\u0080\u0099s\n" + clean,
		"CRLF":             edit("\n", "\r\n"),
		"CR":               edit("\n", "\r"),
		"end-of-file mark": clean + "\x1a",
		"empty documents":  "---\n# nothing\n---\n" + clean + "---\n...\n",
		"list":             "-\n" + indented(clean),
		"case":             edit("replace", "Replace", "release_seat", "RELEASE_SEAT", "1s", "1S"),
		"hyphen":           edit("release_seat", "release-seat"),
		"camel case":       edit("release_seat", "ReleaseSeat"),
		"spaced units":     edit("1m30s", "1m 30s", "30s", "30 s", "1s", "1000 ms"),
		"long units":       edit("1m30s", "1 min 30 seconds", "30s", "0.5 minutes"),
		"quoted":           edit(": 30\n", ": \"30\"\n", "10", "' 10 '", "arena", "“arena”"),
		"leading zero":     edit("10", "010"),
		"whole float":      edit("10", "10.0"),
		"odd spaces":       edit(": ", ":\u00a0", "1m30s", "1\u202fm\u200b30s"),
		"harmless tabs":    edit(": ", ":\t", "\n", "\t\n\t\n\t# note\n"),
		"empty optional":   clean + "max_lifetime:\n",
		"inline merge":     edit("game: arena", "<<: {game: arena, capacity: 2}"),
	} {
		t.Run(name, func(t *testing.T) { expectTypes(t, text, ranked()) })
	}
}

func TestAnchorsShareValuesBetweenTypes(t *testing.T) {
	casual := ranked()
	casual.Name, casual.Grace = "casual", durationpb.New(0)
	const own = "name: casual\n<<: [*base, {capacity: 2}]\ngrace: 0"
	expectTypes(t, "- &base\n"+indented(clean)+"-\n"+indented(own), ranked(), casual)
	expectTypes(t, "&base\n"+clean+"---\n"+own, ranked(), casual)
}

func TestEachFaultIsRefusedOnceWithItsLine(t *testing.T) {
	var many strings.Builder
	for i := range roomtype.MaxPerApply + 5 {
		many.WriteString(edit("ranked", fmt.Sprint("t", i)) + "---\n")
	}
	for _, test := range []struct{ text, want string }{
		{"\n\n" + edit("on_loss: replace\n", ""), ":3: on_loss is required: choose replace, close or wait"},
		{inUTF16(binary.LittleEndian, clean), ": the file holds NUL bytes, as UTF-16 with no byte order mark does: save it as UTF-8"},
		{edit("grace: 30s", "grace: 30\xa0s"), ":6: the line is not valid UTF-8: save the file as UTF-8"},
		{edit(" replace", ""), ":10: on_loss is required"},
		{edit("tick_rate: 30\n", ""), ":1: tick_rate is required"},
		{edit("capacity: 10\n", ""), ":1: capacity is required"},
		{edit("replace", "retry"), `:10: on_loss "retry" is unknown: choose replace, close or wait`},
		{edit("replace", "wait"), ":1: wait is required when on_loss is wait"},
		{edit("replace", "[replace]"), ":10: on_loss takes one value"},
		{edit("grace: 30s", "grace: 30"), ":6: grace 30 has no unit: write 30ms, 30s or 30m"},
		{edit("1m30s", "1m30"), `:8: empty_timeout "1m30" is not a duration`},
		{edit("1s", "1,5s"), `:5: snapshot_interval "1,5s" is not a duration`},
		{edit("1s", "-1s"), `:5: snapshot_interval "-1s" is not a duration`},
		{edit("1s", "999999999d"), ":5: snapshot_interval 999999999d is far too long"},
		{edit("1s", "0"), ":5: snapshot_interval 0s is out of range: use 10ms to 1h"},
		{edit("10", "1.000"), `:4: capacity "1.000" is not a whole number`},
		{edit("10", "4294967304"), ":4: capacity 4294967304 is far too large"},
		{edit("on_loss", "on_los"), `:10: unknown key "on_los": did you mean on_loss?`},
		{edit("tick_rate", "TickRate"), `:3: unknown key "TickRate": did you mean tick_rate?`},
		{clean + "colour: red", `:11: unknown key "colour": the keys are name, game,`},
		{clean + "grace: 1s", `:11: key "grace" is given twice: first on line 6`},
		{clean + "---\n" + clean, `:12: room type "ranked" is declared twice: first on line 1`},
		{edit("capacity", "\tcapacity"), ":4: the line is indented with a tab"},
		{edit("capacity: ", "capacity:"), ":4: a space is missing after the colon"},
		{edit("name: ", "name:"), ":1: a space is missing after the colon"},
		{edit("capacity", "  capacity"), ":4: not valid YAML"},
		{edit("transfer", "*nowhere"), ":9: not valid YAML: unknown anchor 'nowhere'"},
		{edit("transfer", "trans\x01fer"), ":9: not valid YAML: control characters"},
		{"&a\n" + clean + "<<: *a", `:12: anchor "a" is merged into itself`},
		{"```yaml\n" + clean + "```", ":1: the line is a Markdown code fence"},
		{"hello", ":1: expected a room type"},
		{"", ":1: the file is empty"},
		{"# nothing\n---\n[]", ":1: the file is empty"},
		{many.String(), ":1101: too many room types"},
		{clean + strings.Repeat("#", MaxTypesSize), ": the file is too large"},
	} {
		types, err := ParseTypes("f.yaml", []byte(test.text))
		if types != nil || err == nil || !strings.HasPrefix(err.Error(), "f.yaml"+test.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %d types and %v\nwant only f.yaml%s", len(types), err, test.want)
		}
	}
}

func TestAllFaultsComeAtOnceInLineOrder(t *testing.T) {
	text := edit("transfer", "move", "10", "0") + "---\n" + edit("ranked", "a b") + "---\n\tname: c\n"
	const want = `f.yaml:4: capacity 0 is out of range: use 1 to 1000
f.yaml:9: on_drain "move" is unknown: choose transfer or finish
f.yaml:12: name "a b" is not allowed: use 1 to 64 letters, digits, '.', '_' or '-'
f.yaml:23: the line is indented with a tab: YAML needs spaces`
	if _, err := ParseTypes("f.yaml", []byte(text)); err == nil || err.Error() != want {
		t.Errorf("got:\n%v\nwant:\n%s", err, want)
	}
}

func TestNestedAliasesDoNotMultiplyTheWork(t *testing.T) {
	text := "- &t0\n" + indented(clean)
	for i := range 80 {
		text += fmt.Sprintf("- &t%[1]d {name: t%[1]d, <<: [*t%[2]d, *t%[2]d]}\n", i+1, i)
	}
	if types, err := ParseTypes("f.yaml", []byte(text)); err != nil || len(types) != 81 {
		t.Errorf("got %d types and %v", len(types), err)
	}
}

func TestTheExampleFileIsValid(t *testing.T) {
	data, err := os.ReadFile("../../../examples/types.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := ParseTypes("types.yaml", data); err != nil {
		t.Error(err)
	}
}

func FuzzParseReturnsOnlyValidTypes(f *testing.F) {
	f.Add([]byte(clean))
	f.Add([]byte("- &a\n" + indented(clean) + "- {<<: *a, name: b}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		types, err := ParseTypes("f.yaml", data)
		if (err == nil) == (len(types) == 0) {
			t.Fatalf("got %d types and %v", len(types), err)
		}
		for _, declared := range types {
			if err := roomtype.Check(declared); err != nil {
				t.Fatal(err)
			}
		}
	})
}
