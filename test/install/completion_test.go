//go:build tools

package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/test/cluster"
)

// tab does what bash does at the Tab key, with the function that the script registered.
const tab = `source <(roomd completion bash)
[[ $(complete -p roomd) =~ -F\ ([^ ]+) ]] || exit 1
COMP_WORDS=(roomd "$@") COMP_CWORD=$#
"${BASH_REMATCH[1]}" roomd
echo "${COMPREPLY[*]}"`

func TestBashCompletesCommandsFlagsAndChoices(t *testing.T) {
	bin := filepath.Dir(cluster.Must(cluster.Build("./cmd/roomd"))(t))
	env := []string{"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH")}
	for line, want := range map[string]string{
		"de":                        "dev demo",
		"comp":                      "completion",
		"rooms cr":                  "create",
		"--json --token dev ro":     "rooms",
		"dev --no-r":                "--no-respawn",
		"rooms list --js":           "--json",
		"dev --lifel":               "",
		"dev --log-level w":         "warn",
		"dev --log-level = d":       "debug",
		"dev --log-level=e":         "--log-level=error",
		"completion ":               "bash zsh fish",
		"completion bash ":          "",
		"--data-dir ":               "",
		"dev -- go --h":             "",
		"--addr 127.0.0.1 : 1 vers": "version",
	} {
		args := append([]string{"-c", tab, "bash"}, strings.Split(line, " ")...)
		if got := run(t, t.TempDir(), env, "bash", args...); got != want {
			t.Errorf("roomd %s<Tab> offers %q, want %q", line, got, want)
		}
	}
}
