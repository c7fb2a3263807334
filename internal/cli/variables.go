package cli

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// plainFlags are, by command, the flags whose variable leaves out the command's
// name. Scripts rely on those of dev, play and drain. The storeFlags
// mean the same to routers and hosts.
var plainFlags = map[string][]string{
	"dev":       {"hosts", "routers", "grpc", "http", "no-respawn"},
	"play":      {"room", "type", "actor"},
	"drain":     {"deadline", "dry-run"},
	"recover":   storeFlags,
	"etcd-auth": storeFlags,
}

var storeFlags = []string{"etcd", "nats", "etcd-tls-dir", "nats-tls-dir", "etcd-login-file", "nats-login-file", "private-stores", "replicas"}

// nameVariables gives each flag the variable ROOMD_COMMAND_FLAG, so that one set
// for a command cannot change another. Shared flags and plainFlags get ROOMD_FLAG.
func nameVariables(k *kong.Kong) error {
	underscores := strings.NewReplacer(" ", "_", "-", "_")
	return kong.Visit(k.Model.Node, func(visited kong.Visitable, next kong.Next) error {
		node, ok := visited.(*kong.Node)
		if !ok {
			return nil
		}
		command := node.Path()
		for _, flag := range node.Flags {
			if flag == k.Model.HelpFlag {
				continue
			}
			name := flag.Name
			// Most flags of serve are those of its router and hosts.
			if command != "" && command != "serve" && !slices.Contains(plainFlags[command], name) {
				name = command + " " + name
			}
			flag.Tag.Envs = []string{"ROOMD_" + strings.ToUpper(underscores.Replace(name))}
		}
		return next(nil)
	})
}

// onCommandLine reports whether a flag was on the command line, as against in a variable.
func onCommandLine(parsed *kong.Context, name string) bool {
	return slices.ContainsFunc(parsed.Path, func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == name })
}

// variablesOf is flagsOf as NAME=VALUE, for a program whose arguments are not ours to choose. That program ignores an empty variable.
func variablesOf(parsed *kong.Context, group string) (variables []string) {
	for _, flag := range flagsOf(parsed, group) {
		name, value, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
		variables = append(variables, "ROOMD_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"="+value)
	}
	return variables
}

// flagsOf returns, as --NAME=VALUE, the flags on the command line that are in a group.
func flagsOf(parsed *kong.Context, group string) (flags []string) {
	for _, flag := range parsed.Flags() {
		if flag.Group == nil || flag.Group.Key != group || !onCommandLine(parsed, flag.Name) {
			continue
		}
		value := reflect.Indirect(flag.Target)
		text := fmt.Sprint(value)
		if value.Kind() == reflect.Slice {
			var items []string
			for _, item := range value.Seq2() {
				items = append(items, fmt.Sprint(item))
			}
			text = kong.JoinEscaped(items, ',')
		}
		flags = append(flags, "--"+flag.Name+"="+text)
	}
	return flags
}
