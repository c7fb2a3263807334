package docs_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/games"
	"github.com/roomd-dev/roomd/internal/cli"
	"github.com/roomd-dev/roomd/internal/router/routerd"
	"github.com/roomd-dev/roomd/sdk/host"
)

// The router and the host exit after their help, so this binary stands in for them.
const programVariable = "DOCS_TEST_PROGRAM"

func TestMain(m *testing.M) {
	switch os.Getenv(programVariable) {
	case "":
		m.Run()
	case "router":
		os.Exit(routerd.Main(context.Background(), os.Args[1:]))
	default:
		host.Main(games.All()...)
	}
}

// readersGame is what the manual calls a host that its reader builds.
const readersGame = "mygame"

var (
	programs   = []string{"roomd", "router", "hostagent", readersGame}
	shellToken = regexp.MustCompile(`#.*|[<>]+ *[^\s)]+|[\n|&;()]|(?:'[^']*'|"[^"]*"|[^\s|&;()<>'"])+`)
	assignment = regexp.MustCompile(`^\w+=`)
	codeSpan   = regexp.MustCompile("`([^`]+)`")
	flagName   = regexp.MustCompile(`--[a-z][a-z-]*`)
	spanText   = strings.NewReplacer("\n", " ", `\|`, "|")
	unquote    = strings.NewReplacer(`'`, "", `"`, "")
)

// commandLines finds the calls of roomd's programs in a script, each as the
// program's name and its arguments.
func commandLines(script string) (lines [][]string) {
	var words []string
	for _, token := range shellToken.FindAllString(strings.ReplaceAll(script, "\\\n", " ")+"\n", -1) {
		switch {
		case strings.ContainsAny(token[:1], "#<>"), len(words) == 0 && assignment.MatchString(token):
		case !strings.ContainsAny(token[:1], "\n|&;()"):
			words = append(words, unquote.Replace(token))
		default:
			for i, word := range words {
				starts := i == 0 || words[i-1] == "--" || words[i-1] == "$" || i == 2 && words[1] == "run"
				if starts && slices.Contains(programs, path.Base(word)) {
					lines = append(lines, append([]string{path.Base(word)}, words[i+1:]...))
					break
				}
			}
			words = nil
		}
	}
	return lines
}

// parse has the real parser read a command line. With --help, nothing is run.
func parse(t *testing.T, line []string) (help string, err error) {
	args := append([]string{"--help"}, line[1:]...)
	var out bytes.Buffer
	if line[0] == "roomd" {
		if cli.Run(t.Context(), args, strings.NewReader(""), &out, &out) != 0 {
			return "", fmt.Errorf("%q: %s", line, &out)
		}
		return out.String(), nil
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env = append(os.Environ(), programVariable+"="+line[0])
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%q: %w: %s", line, err, &out)
	}
	return out.String(), nil
}

func TestEachCommandLineAndFlagIsReal(t *testing.T) {
	scripts := append(blocks(t, "sh"), blocks(t, "console")...)
	for _, p := range manual(t) {
		for _, match := range codeSpan.FindAllStringSubmatch(p.prose, -1) {
			if span := spanText.Replace(match[1]); strings.Contains(span, " ") && !strings.HasPrefix(span, "roomd COMMAND") {
				scripts = append(scripts, block{where: p.path, text: span})
			}
		}
	}
	var flags []string
	for _, script := range scripts {
		for _, line := range commandLines(script.text) {
			help, err := parse(t, line)
			if err != nil {
				t.Errorf("%s: %v", script.where, err)
			}
			flags = append(flags, flagName.FindAllString(help, -1)...)
		}
	}
	for _, flag := range flagName.FindAllString(parsePage("", read(t, "docs/cli.md")).prose, -1) {
		if !slices.Contains(flags, flag) {
			t.Errorf("docs/cli.md names %s, which no command that the manual shows has", flag)
		}
	}
}

func TestWrongCommandLinesAreFound(t *testing.T) {
	for _, script := range []string{
		"roomd wrong",
		"go run ./cmd/roomd rooms wrong # a comment",
		"export T=$(kubectl exec router -- roomd token --wrong)",
		"echo '{\"a\":1}' | roomd play \\\n --wrong > file",
		"$ roomd events --wrong",
		"A=1 bin/router --wrong &",
		"hostagent --name a --wrong",
		"mygame bind --wrong -- ./server",
	} {
		lines := commandLines(script)
		if len(lines) != 1 {
			t.Errorf("%s: found %q, want one command line", script, lines)
		} else if _, err := parse(t, lines[0]); err == nil || !strings.Contains(err.Error(), "(see --help)") {
			t.Errorf("%s: got %v, want the parser's refusal", script, err)
		}
	}
}

var builtFolder = regexp.MustCompile(`\./(?:bench|cmd|examples|internal|sdk|test|tools)\b[\w/]*`)

func TestEachFolderInAScriptExists(t *testing.T) {
	for _, b := range blocks(t, "sh") {
		for _, folder := range builtFolder.FindAllString(b.text, -1) {
			if _, err := fs.Stat(checkout, path.Clean(folder)); err != nil && path.Base(folder) != readersGame {
				t.Errorf("%s: %v", b.where, err)
			}
		}
	}
}
