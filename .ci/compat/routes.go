package main

import (
	"fmt"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
)

// routes lists each HTTP route with the call behind it.
func routes() ([]string, error) {
	const path = "proto/http.yaml"
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var service struct {
		HTTP struct{ Rules []map[string]any }
	}
	if err := yaml.Unmarshal(data, &service); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	var lines []string
	for _, rule := range service.HTTP.Rules {
		for _, method := range []string{"get", "post", "put", "patch", "delete"} {
			if route, ok := rule[method]; ok {
				line := fmt.Sprint(strings.ToUpper(method), " ", route, " ", rule["selector"])
				if body, ok := rule["body"]; ok {
					line += fmt.Sprint(" body=", body)
				}
				lines = append(lines, line)
			}
		}
	}
	return lines, nil
}
