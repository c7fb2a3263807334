package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

const exampleTypes = "../../examples/types.yaml"

type outcome struct {
	status         int
	stdout, stderr string
}

func runWithInput(t *testing.T, stdin string, args ...string) outcome {
	var stdout, stderr strings.Builder
	status := Run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

func succeed(t *testing.T, args ...string) string {
	t.Helper()
	got := runWithInput(t, "", args...)
	if got.status != exitOK || got.stderr != "" {
		t.Fatalf("%q: %+v", args, got)
	}
	return got.stdout
}

func expectFailure(t *testing.T, cause string, args ...string) {
	t.Helper()
	got := runWithInput(t, "", args...)
	if got.status == exitOK || got.stdout != "" || !strings.Contains(got.stderr, cause) || strings.Contains(got.stderr, "rpc error") {
		t.Errorf("%q: got %+v, want a failure with %q", args, got, cause)
	}
}

func expectOutput(t *testing.T, want string, args ...string) {
	t.Helper()
	if diff := cmp.Diff(want, succeed(t, args...)); diff != "" {
		t.Errorf("%q: %s", args, diff)
	}
}

func TestSharedFlagsWorkAnywhereAndFromTheEnvironment(t *testing.T) {
	want := succeed(t, "--json", "types", "check", exampleTypes)
	var types []map[string]any
	if err := json.Unmarshal([]byte(want), &types); err != nil {
		t.Fatal(err)
	}
	if got := types[0]; got["tick_rate"] != 30.0 || got["empty_timeout"] != "1m" || got["on_loss"] != "replace" || got["wait"] != nil {
		t.Errorf("got %v", got)
	}
	expectOutput(t, want, "types", "check", exampleTypes, "--json")
	t.Setenv("ROOMD_JSON", "1")
	t.Setenv("ROOMD_TIMEOUT", "")
	expectOutput(t, want, "types", "check", exampleTypes)
}

func TestCheckPrintsAFileThatReadsTheSame(t *testing.T) {
	printed := succeed(t, "types", "check", exampleTypes)
	got := runWithInput(t, printed, "types", "check", "-", "--json")
	if want := succeed(t, "types", "check", exampleTypes, "--json"); got.stdout != want {
		t.Errorf("got %+v, want %s", got, want)
	}
}

func TestHelpRunsNothing(t *testing.T) {
	for _, args := range [][]string{nil, {"rooms", "create", "--help"}} {
		if help := succeed(t, args...); !strings.Contains(help, "$ROOMD_DATA_DIR") {
			t.Errorf("%q printed %s", args, help)
		}
	}
}

func TestMistakesAreNamedBeforeAnyCall(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, cause := range map[string]string{
		"roms":                                         `did you mean "rooms"`,
		"rooms list":                                   "no cluster is running in .roomd",
		"rooms list --addr 127.0.0.1:1":                "a token is needed",
		"rooms list --addr http://127.0.0.1:1":         "write HOST:PORT",
		"rooms list --addr 127.0.0.1:1 --token é":      "bad token",
		"rooms list --timeout 0s":                      "--timeout must be",
		"rooms list --closed --actor a":                "--closed cannot go with --actor",
		"rooms create t --property a":                  "write NAME=VALUE",
		"rooms create t --property a=1 --property a=2": "given twice",
		"rooms create t --params {":                    "--params: ",
		"rooms create t --key a\xff":                   "is not valid UTF-8",
		"types apply missing.yaml":                     "missing.yaml",
		"types apply -":                                "stdin:1: the file is empty",
		"token":                                        "choose exactly one",
		"token --backend --operator":                   "choose exactly one",
		"token --backend --type t":                     "--type goes only with --player",
		"token --player a --create":                    "--create goes only with --player and --type",
		"token --backend --ttl 365":                    "365 has no unit",
		"rooms create t --listed --unlisted":           "can't be used together",
		"token --backend --ttl 0s":                     "--ttl 0s is too short",
	} {
		expectFailure(t, cause, strings.Fields(line)...)
	}
}

func TestTargetSendsADevTokenOnlyWhereItWasAskedTo(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir(devfile.DefaultDir, 0o700); err != nil {
		t.Fatal(err)
	}
	dev := devfile.File{Routers: []devfile.Router{{GRPC: "a:1"}, {GRPC: "b:2"}}, AdminToken: "admin"}
	if err := devfile.Write(devfile.DefaultDir, dev); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		flags Flags
		want  Target
	}{
		{Flags{}, Target{Addrs: []string{"a:1", "b:2"}, Token: "admin"}},
		{Flags{Token: "Bearer mine\r\n"}, Target{Addrs: []string{"a:1", "b:2"}, Token: "mine"}},
		{Flags{Addr: []string{"c:3", " d:4", ""}, Token: "mine"}, Target{Addrs: []string{"c:3", "d:4"}, Token: "mine"}},
		{Flags{Addr: []string{"c:3"}, DataDir: devfile.DefaultDir}, Target{Addrs: []string{"c:3"}, Token: "admin"}},
		{Flags{Addr: []string{"c:3"}}, Target{}},
	} {
		got, err := (&Env{Flags: test.flags}).Target()
		if !cmp.Equal(got, test.want) || (err != nil) != (test.want.Token == "") {
			t.Errorf("%+v: got %+v and %v, want %+v", test.flags, got, err, test.want)
		}
	}
}

func TestAPrintedKeySignsTokensWithNoCluster(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "key"), succeed(t, "key")
	if text == succeed(t, "key") {
		t.Fatal("two keys are the same")
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	key, err := auth.LoadKey(path)
	if err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]auth.Claims{
		"--operator":                   {Scope: auth.Operator},
		"--backend --subject web":      {Scope: auth.Backend, Subject: "web"},
		"--authority a":                {Scope: auth.Authority, Types: []string{"a"}},
		"--player a --type x --create": {Scope: auth.Player, Subject: "a", Types: []string{"x"}, Create: true},
		`--player a,b --type x --type y --claims {"n":1}`: {
			Scope: auth.Player, Subject: "a,b", Types: []string{"x", "y"}, Custom: json.RawMessage(`{"n":1}`),
		},
	} {
		var view tokenView
		args := slices.Concat([]string{"token", "--json", "--ttl", "2d", "--key-file", path}, strings.Fields(line))
		if err := json.Unmarshal([]byte(succeed(t, args...)), &view); err != nil {
			t.Fatal(err)
		}
		want.Expires = view.ExpiresAt
		got, err := key.Verify(view.Token)
		if diff := cmp.Diff(want, got); err != nil || diff != "" || time.Until(got.Expires).Round(time.Hour) != 48*time.Hour {
			t.Errorf("%s: %v, expires %v %s", line, err, got.Expires, diff)
		}
	}
	expectFailure(t, "JSON object", "token", "--key-file", path, "--player", "a", "--claims", "[1]")

	t.Setenv("ROOMD_KEY_FILE", path) // a router's, and perhaps of another cluster
	expectFailure(t, "no cluster is running", "token", "--operator", "--data-dir", t.TempDir())
	t.Setenv("ROOMD_TOKEN_KEY_FILE", path)
	t.Setenv("ROOMD_TYPE", "for-play")
	succeed(t, "token", "--backend")
	for _, want := range [][]string{nil, {"granted"}} {
		t.Setenv("ROOMD_TOKEN_TYPE", strings.Join(want, ","))
		if got, err := key.Verify(strings.TrimSpace(succeed(t, "token", "--player", "a"))); err != nil || !slices.Equal(got.Types, want) {
			t.Errorf("the player may create %q, with error %v, want %q", got.Types, err, want)
		}
	}
}

func TestEscapeLeavesOnlyWhatPrints(t *testing.T) {
	for text, want := range map[string]string{
		"Zoë 東京 🎲 \"a\\b\"": "Zoë 東京 🎲 \"a\\b\"",
		"\x1b[2J\a":         `\x1b[2J\a`,
		"a\tb\r\n":          `a\tb\r\n`,
		"\u009b\u202e\xff":  `\u009b\u202e\xff`,
	} {
		if got := escape(text); got != want {
			t.Errorf("escape(%q) = %s, want %s", text, got, want)
		}
	}
}
