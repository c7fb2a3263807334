package api

import (
	"context"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/test/cluster"
)

var (
	commandInHelp = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*(?: [a-z][a-z-]*)*)`)
	flagInHelp    = regexp.MustCompile(`(?m)^  (?:-\w, | {4})?(--[a-z-]+)=?([A-Z][^\s,]*)?`)
	envInHelp     = regexp.MustCompile(`\$(ROOMD_\w+)`)
)

// helpFlag is a flag as --help shows it. One that shows a default has no placeholder.
type helpFlag struct{ name, placeholder, variable string }

// flagsOf returns a program's flags, by command and name. A shared flag is there once, by its name alone.
func flagsOf(ctx context.Context, t *testing.T, program string) map[string]helpFlag {
	binary, flags := cluster.Must(cluster.Build("./cmd/"+program))(t), map[string]helpFlag{}
	read := func(command string) string {
		help := string(cluster.Must(exec.CommandContext(ctx, binary, append(strings.Fields(command), "--help")...).Output())(t))
		texts := flagInHelp.Split(help, -1)[1:]
		for i, found := range flagInHelp.FindAllStringSubmatch(help, -1) {
			flag := helpFlag{name: found[1], placeholder: found[2]}
			if _, shared := flags[flag.name]; shared || flag.name == "--help" || flag.name == "--version" {
				continue
			}
			if env := envInHelp.FindStringSubmatch(texts[i]); env != nil {
				flag.variable = env[1]
			} else {
				t.Errorf("%s %s %s has no variable", program, command, flag.name)
			}
			flags[strings.TrimSpace(command+" "+flag.name)] = flag
		}
		return help
	}
	_, commands, _ := strings.Cut(read(""), "\nCommands:\n")
	for _, command := range commandInHelp.FindAllStringSubmatch(commands, -1) {
		read(command[1])
	}
	return flags
}

func (suite) TestEachVariableHasOneMeaning(t *testing.T) {
	ctx := begin(t)
	owners, flags := map[string]string{}, flagsOf(ctx, t, "roomd")
	for use, flag := range flags {
		if strings.HasPrefix(use, "etcd-auth --") && flag.variable == flags["recover "+flag.name].variable {
			continue // both commands reach the same stores
		}
		if strings.HasPrefix(use, "serve --") && flag.variable == flags["dev "+flag.name].variable {
			continue // both commands give their router this address
		}
		if other, taken := owners[flag.variable]; taken {
			t.Errorf("%s sets both %s and %s", flag.variable, other, use)
		}
		owners[flag.variable] = use
	}
	for variable, use := range map[string]string{
		"ROOMD_DATA_DIR": "--data-dir", "ROOMD_JSON": "--json",
		"ROOMD_HOSTS": "dev --hosts", "ROOMD_ROUTERS": "dev --routers", "ROOMD_NO_RESPAWN": "dev --no-respawn",
		"ROOMD_ROOM": "play --room", "ROOMD_TYPE": "play --type", "ROOMD_ACTOR": "play --actor",
		"ROOMD_DEADLINE": "drain --deadline", "ROOMD_DRY_RUN": "drain --dry-run",
		"ROOMD_TOKEN_TYPE": "token --type", "ROOMD_RECOVER_FORCE": "recover --force",
		"ROOMD_ROOMS_LIST_ACTOR": "rooms list --actor", "ROOMD_ROOMS_SEND_REQUEST_ID": "rooms send --request-id",
	} {
		equal(t, "the flag of "+variable, owners[variable], use)
	}

	shared := map[string]bool{}
	for _, program := range []string{"router", "hostagent"} {
		for _, flag := range flagsOf(ctx, t, program) {
			if use, ok := owners[flag.variable]; ok {
				if !strings.HasPrefix(use, "serve --") { // it passes these on to its router and hosts
					shared[use] = true
				}
				if !strings.HasSuffix(use, flag.name) {
					t.Errorf("%s sets both roomd %s and %s %s", flag.variable, use, program, flag.name)
				}
			}
		}
	}
	equal(t, "flags whose variable a router or host reads too", slices.Sorted(maps.Keys(shared)), []string{
		"--addr", "--data-dir", "--tls", "--tls-ca", "--token", "dev --grpc", "dev --http",
		"recover --etcd", "recover --etcd-login-file", "recover --etcd-tls-dir",
		"recover --nats", "recover --nats-login-file", "recover --nats-tls-dir", "recover --private-stores", "recover --replicas",
	})
}

func (suite) TestHelpSaysWhatGoesInEachFlag(t *testing.T) {
	ctx := begin(t)
	words := strings.Fields("ACTOR CIDR CODE CURSOR DIR DURATION EMAIL FILE HOST HOST:PORT HOST[:PORT] ID JSON KEY N NAME NAME=VALUE ORIGIN TEXT TOKEN TYPE URL")
	for _, program := range []string{"roomd", "router", "hostagent"} {
		for use, flag := range flagsOf(ctx, t, program) {
			if flag.placeholder != "" && !slices.Contains(words, flag.placeholder) {
				t.Errorf("%s %s takes %s: give it a placeholder, such as one of %s", program, use, flag.placeholder, words)
			}
		}
	}
}
