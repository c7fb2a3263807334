//go:build tools

package install

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/test/cluster"
)

// bashTab does what bash does at the Tab key, with the function that the script registered.
const bashTab = `source <(roomd completion bash)
[[ $(complete -p roomd) =~ -F\ ([^ ]+) ]] || exit 1
IFS=' ' read -ra COMP_WORDS <<<"roomd $LINE"
[[ $LINE == *' ' ]] && COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
"${BASH_REMATCH[1]}" roomd
echo "${COMPREPLY[*]}"`

// zshTab types the line and Tab into an interactive zsh, on a terminal of its own.
// Tab is made to put every match in place of the last word, and to print them.
const zshTab = `zmodload zsh/zpty
export SETUP='autoload -U compinit && compinit -u -D
source <(roomd completion zsh)
insert-all() { _main_complete; matches=$compstate[nmatches]; compstate[insert]=all }
zle -C insert-all complete-word insert-all
tab() {
	local before=${BUFFER% *}
	zle insert-all
	((matches)) || BUFFER=$before
	print -r "<<${BUFFER#$before}>>"
}
zle -N tab
bindkey "^I" tab
PS1=ready:'
zpty shell zsh -f -i
zpty -w shell 'eval $SETUP'
zpty -r shell screen '*ready:*'
zpty -w -n shell "roomd $LINE"$'\t'
zpty -r shell screen '*<<*>>*'
print -r -- ${${screen##*<<}%%>>*}`

const fishTab = `roomd completion fish | source
complete --do-complete "roomd $LINE" | string replace -r '\t.*' ''
true`

func TestShellsCompleteCommandsFlagsAndChoices(t *testing.T) {
	bin := filepath.Dir(cluster.Must(cluster.Build("./cmd/roomd"))(t))
	shared := map[string]string{
		"de":                    "demo deploy dev",
		"bu":                    "builds",
		"deploy --r":            "--remove --rollback",
		"builds --js":           "--json",
		"comp":                  "completion",
		"rooms cr":              "create",
		"--json --token dev ro": "rooms",
		"dev --no-r":            "--no-respawn",
		"rooms list --js":       "--json",
		"dev --lifel":           "",
		"dev --log-level w":     "warn",
		"dev --log-level=e":     "--log-level=error",
		"completion ":           "bash fish zsh",
		"dev -- go --h":         "",
	}
	// Where roomd offers nothing, these two ask for files. Bash does so by itself.
	files := map[string]string{"types apply ra": "ranked.yaml", "deploy ra": "ranked.yaml", "deploy --dry-run ": "ranked.yaml", "completion bash ": "ranked.yaml", "--data-dir ": "ranked.yaml"}
	for shell, test := range map[string]struct {
		tab string
		own map[string]string
	}{
		"bash": {bashTab, map[string]string{
			"completion bash ": "", "deploy ": "", "--data-dir ": "",
			"dev --log-level = d": "debug", "--addr 127.0.0.1 : 1 vers": "version", // it breaks words at = and :
		}},
		"zsh":  {zshTab, files},
		"fish": {fishTab, files},
	} {
		t.Run(shell, func(t *testing.T) {
			dir, home := t.TempDir(), t.TempDir()
			cluster.Check(t, os.WriteFile(filepath.Join(dir, "ranked.yaml"), nil, 0o600))
			lines := maps.Clone(shared)
			maps.Copy(lines, test.own)
			for line, want := range lines {
				ctx, cancel := context.WithTimeout(t.Context(), cluster.Timeout)
				cmd := exec.CommandContext(ctx, shell, "-c", test.tab)
				cmd.Dir, cmd.WaitDelay = dir, time.Second
				cmd.Env = []string{"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + home, "TERM=vt100", "LINE=" + line}
				offers := slices.Sorted(strings.FieldsSeq(output(t, cmd)))
				cancel()
				if got := strings.Join(offers, " "); got != want {
					t.Errorf("roomd %s<Tab> offers %q, want %q", line, got, want)
				}
			}
		})
	}
}
