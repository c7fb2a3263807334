// Openapigen is a buf plugin that describes the HTTP API in OpenAPI 3, from the
// protos and proto/http.yaml. Its schemas follow package plainjson, not protojson.
package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/types/pluginpb"
)

type object = map[string]any

// rule is one route of http.yaml.
type rule struct{ Selector, Get, Post, Delete, Body string }

func main() {
	var flags flag.FlagSet
	routes := flags.String("routes", "", "the file of HTTP rules")
	protogen.Options{ParamFunc: flags.Set}.Run(func(plugin *protogen.Plugin) error {
		plugin.SupportedFeatures = uint64(pluginpb.CodeGeneratorResponse_FEATURE_PROTO3_OPTIONAL)
		rules, err := readRules(*routes)
		if err != nil {
			return err
		}
		document, err := describe(plugin, rules)
		if err != nil {
			return err
		}
		encoder := json.NewEncoder(plugin.NewGeneratedFile("openapi.json", ""))
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(document)
	})
}

func readRules(path string) (map[string]rule, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var config struct{ HTTP struct{ Rules []rule } }
	if err := yaml.Unmarshal(text, &config); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	rules := map[string]rule{}
	for _, r := range config.HTTP.Rules {
		rules[r.Selector] = r
	}
	return rules, nil
}

func describe(plugin *protogen.Plugin, rules map[string]rule) (object, error) {
	paths, known := map[string]object{}, schemas{}
	for _, file := range plugin.Files {
		if file.Desc.Package() != "roomd.v1" {
			continue
		}
		for _, m := range file.Messages {
			// The WebSocket's frames belong to no route, and serve code generators all the same.
			if name := m.Desc.Name(); name == "PlayRequest" || name == "PlayResponse" || name == "Error" {
				known.message(m)
			}
		}
		for _, service := range file.Services {
			for _, method := range service.Methods {
				if method.Desc.Name() == "WatchRooms" {
					paths[roomsPath] = object{"get": known.roomsOperation(method)}
				}
				if method.Desc.Name() == "WatchEvents" {
					paths[eventsPath] = object{"get": known.eventsOperation(method)}
				}
				if method.Desc.IsStreamingClient() || method.Desc.IsStreamingServer() {
					continue
				}
				r := rules[string(method.Desc.FullName())]
				path := cmp.Or(r.Get, r.Post, r.Delete)
				if path == "" {
					return nil, fmt.Errorf("%s has no GET, POST or DELETE route", method.Desc.FullName())
				}
				if paths[path] == nil {
					paths[path] = object{}
				}
				verb := map[string]string{r.Get: "get", r.Post: "post", r.Delete: "delete"}[path]
				paths[path][verb] = known.operation(method, path, r.Body != "")
			}
		}
	}
	return object{
		"openapi": "3.0.3",
		"info": object{
			"title": "roomd", "version": "v1",
			"description": "The unary calls of roomd.v1, its events and its live list of rooms. A key at its zero value is left out. Play goes over WebSocket at /v1/play, in the frames PlayRequest and PlayResponse.",
		},
		"paths":    paths,
		"security": []object{{"token": []string{}}},
		"components": object{
			"schemas":         known,
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}},
			"responses": object{"Error": object{
				"description": "A refusal or a failure.",
				"content": content(object{
					"type": "object", "required": []string{"error"}, "additionalProperties": false, "properties": object{"error": ref("Error")},
				}),
			}},
		},
	}, nil
}

func (s schemas) operation(method *protogen.Method, path string, hasBody bool) object {
	op := object{
		"operationId": method.Desc.Name(),
		"tags":        []any{method.Parent.Desc.Name()},
		"description": prose(method.Comments),
		"responses": object{
			"200":     object{"description": prose(method.Output.Comments), "content": content(s.message(method.Output))},
			"default": object{"$ref": "#/components/responses/Error"},
		},
	}
	if method.Parent.Desc.Name() == "GuestService" {
		op["security"] = []object{} // it needs no token
	}
	var parameters []object
	var inBody []*protogen.Field
	for _, field := range method.Input.Fields {
		parameter := object{"name": field.Desc.JSONName(), "in": "query", "description": prose(field.Comments), "schema": s.field(field)}
		switch {
		case strings.Contains(path, "{"+string(field.Desc.Name())+"}"):
			parameter["name"], parameter["in"], parameter["required"] = field.Desc.Name(), "path", true
		case hasBody:
			inBody = append(inBody, field)
			continue
		case field.Desc.IsMap():
			parameter["style"], parameter["explode"] = "deepObject", true
		}
		parameters = append(parameters, parameter)
	}
	if parameters != nil {
		op["parameters"] = parameters
	}
	if hasBody {
		name := string(method.Input.Desc.Name())
		s[name] = s.record(method.Input, inBody)
		op["requestBody"] = object{"content": content(ref(name))}
	}
	return op
}

func content(schema object) object { return object{"application/json": object{"schema": schema}} }
