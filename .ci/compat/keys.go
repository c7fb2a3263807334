package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// keyed is the source whose JSON keys others rely on: in output, files, tokens, and the stock games' bodies and state.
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
