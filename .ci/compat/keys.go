package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// keyed is the source whose JSON keys others rely on: in output, files, tokens, and the stock games' bodies and state.
// When such code moves to another folder, name that here.
var keyed = []string{
	"sdk", "games", "internal/base/auth", "internal/cli", "internal/cli/devweb", "internal/process/devfile", "internal/cli/load",
	"internal/lockstep", "internal/cluster/recovery", "internal/game/files",
}

// keys lists each key that a struct's tag spells, with its field's type, and each in a map that is written out on the spot.
func keys() (lines []string, err error) {
	for _, root := range keyed {
		err = errors.Join(err, fs.WalkDir(os.DirFS("."), root, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == "node_modules":
				return fs.SkipDir
			case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
				return nil
			}
			found, err := keysIn(name)
			lines = append(lines, found...)
			return err
		}))
	}
	return lines, err
}

// missingKeys finds the recorded keys that are gone. Go's names are no part of the JSON, so if the
// type or function that held some keys is gone, the new one that has most of them stands for it.
func missingKeys(recorded, now []string) (breaks []string) {
	before, after := byOwner(recorded), byOwner(now)
	for _, owner := range slices.Sorted(maps.Keys(before)) {
		lost := lacking(before[owner], after[owner])
		for _, successor := range slices.Sorted(maps.Keys(after)) {
			if fewer := lacking(before[owner], after[successor]); after[owner] == nil && before[successor] == nil && len(fewer) < len(lost) {
				lost = fewer
			}
		}
		for _, key := range lost {
			breaks = append(breaks, "removed or changed: "+owner+": "+key)
		}
	}
	return breaks
}

func byOwner(lines []string) map[string][]string {
	owners := map[string][]string{}
	for _, line := range lines {
		owner, key, _ := strings.Cut(line, ": ")
		owners[owner] = append(owners[owner], key)
	}
	return owners
}

func lacking(wanted, have []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(key string) bool {
		return slices.ContainsFunc(have, func(other string) bool { return anonymous(other) == anonymous(key) })
	})
}

var typeName = regexp.MustCompile(`cbor:\S+|[\w.]+`)

// anonymous hides the names of roomd's own types in a key's line, but for those that it takes from an SDK.
func anonymous(line string) string {
	key, typ, _ := strings.Cut(line, " ")
	return key + " " + typeName.ReplaceAllStringFunc(typ, func(name string) string {
		stable := slices.ContainsFunc([]string{"cbor:", "time.", "json.", "jwt.", "client.", "room."}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if stable || name == "map" || types.Universe.Lookup(name) != nil {
			return name
		}
		return "T"
	})
}

func keysIn(name string) (lines []string, err error) {
	file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	ast.PreorderStack(file, nil, func(node ast.Node, stack []ast.Node) bool {
		for _, key := range keysOf(node, stack) {
			lines = append(lines, fmt.Sprintf("%s %s: %s", path.Dir(name), owner(stack)+enclosingFields(stack), key))
		}
		return true
	})
	return lines, nil
}

func keysOf(node ast.Node, stack []ast.Node) (found []string) {
	switch node := node.(type) {
	case *ast.StructType:
		return keysOfStruct(node)
	case *ast.CompositeLit:
		if _, isMap := node.Type.(*ast.MapType); !isMap || !slices.ContainsFunc(stack, writesJSON) {
			break
		}
		for _, element := range node.Elts {
			if key, ok := element.(*ast.KeyValueExpr).Key.(*ast.BasicLit); ok && key.Kind == token.STRING {
				found = append(found, text(key))
			}
		}
	}
	return found
}

// keysOfStruct gives a struct's tagged fields and, if it has any, the embedded structs whose keys join them.
func keysOfStruct(node *ast.StructType) []string {
	var tagged, embedded []string
	for _, field := range node.Fields.List {
		typ := types.ExprString(field.Type)
		if inline := strings.Index(typ, "struct{"); inline >= 0 {
			typ = typ[:inline] + "struct" // its fields get lines of their own, so that one may be added
		}
		tag := reflect.StructTag(text(field.Tag))
		if name := tag.Get("cbor"); name != "" {
			typ += " cbor:" + name // in a game's state, this wins over the JSON key
		}
		switch key := tag.Get("json"); {
		case key == "" && len(field.Names) == 0:
			embedded = append(embedded, "embeds "+typ)
		case key != "" && key != "-":
			tagged = append(tagged, key+" "+typ)
		}
	}
	if len(tagged) == 0 {
		return nil
	}
	return append(tagged, embedded...)
}

func writesJSON(node ast.Node) bool {
	call, ok := node.(*ast.CallExpr)
	return ok && slices.Contains([]string{"env.print", "env.printJSON", "e.print", "e.printJSON", "json.Marshal"}, types.ExprString(call.Fun))
}

func text(literal *ast.BasicLit) string {
	if literal == nil {
		return ""
	}
	unquoted, _ := strconv.Unquote(literal.Value) // the parser has checked it
	return unquoted
}

// owner names the outermost declaration in a stack.
func owner(stack []ast.Node) string {
	for _, node := range stack {
		switch node := node.(type) {
		case *ast.TypeSpec:
			return node.Name.Name
		case *ast.ValueSpec:
			return node.Names[0].Name
		case *ast.FuncDecl:
			if node.Recv == nil {
				return node.Name.Name
			}
			return strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*") + "." + node.Name.Name
		}
	}
	return ""
}

// enclosingFields tells apart the inline structs of one declaration.
func enclosingFields(stack []ast.Node) (names string) {
	for _, node := range stack {
		if field, ok := node.(*ast.Field); ok && len(field.Names) > 0 {
			names += "." + field.Names[0].Name
		}
	}
	return names
}
