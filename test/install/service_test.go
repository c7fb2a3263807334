//go:build tools

package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/roomd-dev/roomd/test/cluster"
)

func TestSystemdAcceptsTheUnit(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my gäme 100%")
	cluster.Check(t, os.Mkdir(dir, 0o700))
	roomd := cluster.Must(cluster.Build("./cmd/roomd"))(t)
	cluster.Check(t, os.WriteFile(filepath.Join(dir, "my game"), nil, 0o700))
	unit := run(t, dir, []string{"ROOMD_DATA_DIR=my data", "ROOMD_TOKEN=private"}, roomd,
		"serve", "--domain", "play.example.com", "--print-unit", "--guests", "--", "./my game", "$HOME", "%h", `a"b\`, ";", "", "x\nUser=root", "--print-unit")
	for _, line := range []string{
		"ExecStart=" + roomd + ` serve --domain play.example.com --guests -- "./my game" $$HOME %%h "a\"b\\" ";" "" "x\nUser=root" --print-unit`,
		"WorkingDirectory=" + dir + "%", `Environment="ROOMD_DATA_DIR=my data"`,
	} {
		if !strings.Contains(unit, "\n"+line+"\n") {
			t.Errorf("the unit lacks %s:\n%s", line, unit)
		}
	}
	if left := cluster.Must(os.ReadDir(dir))(t); len(left) > 1 || strings.Contains(unit, "private") {
		t.Errorf("printing it made %v, and it is:\n%s", left, unit)
	}
	// It exits with 0 after most faults, so only silence is a pass.
	verify := func(unit string) string {
		path := filepath.Join(t.TempDir(), "roomd.service")
		cluster.Check(t, os.WriteFile(path, []byte(unit+"\n"), 0o644))
		out, err := exec.CommandContext(t.Context(), "systemd-analyze", "verify", path).CombinedOutput()
		if err != nil {
			return err.Error() + string(out)
		}
		return string(out)
	}
	if complaint := verify(unit); complaint != "" {
		t.Errorf("systemd-analyze says %s of:\n%s", complaint, unit)
	}
	if verify(strings.Replace(unit, "KillMode=", "KilMode=", 1)) == "" {
		t.Error("systemd-analyze accepts a misspelt setting")
	}
}

// No container engine runs here, so this checks only that roomd takes the file's command and variables.
func TestRoomdTakesTheComposeFilesCommand(t *testing.T) {
	var compose struct {
		Services map[string]struct {
			Command     []string
			Environment map[string]string
		}
	}
	cluster.Check(t, yaml.Unmarshal(cluster.Must(os.ReadFile("../../deploy/compose.yaml"))(t), &compose))
	service := compose.Services["roomd"]
	var env []string
	for name, value := range service.Environment {
		env = append(env, name+"="+os.Expand(value, func(string) string { return "play.example.com" }))
	}
	dir := t.TempDir()
	cluster.Check(t, os.WriteFile(filepath.Join(dir, "game.ts"), nil, 0o600))
	unit := run(t, dir, env, cluster.Must(cluster.Build("./cmd/"+service.Command[0]))(t), append(service.Command[1:], "--print-unit")...)
	for _, variable := range env {
		if !strings.Contains(unit, "Environment="+variable) {
			t.Errorf("no flag reads %s", variable)
		}
	}
}

func TestASignInServicesUsersFindNoStockGameThatPays(t *testing.T) {
	d := cluster.NewDev(t, cluster.DevOptions{Serve: true, Flags: []string{"--jwks=http://127.0.0.1:1/keys", "--jwks-issuer=a", "--jwks-audience=b"}})
	if _, err := d.Run(t.Context(), "rooms", "create", "cards"); err == nil || !strings.Contains(err.Error(), `unknown room type "cards"`) {
		t.Errorf("creating a room of a stock game gave %v", err)
	}
	cluster.Must(d.Run(t.Context(), "rooms", "create", "tally"))(t)
}
