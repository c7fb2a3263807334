package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestTheTutorialShowsThisCode(t *testing.T) {
	blocks := strings.Split(read(t, "../../docs/start.md"), "```go\n")[1:]
	files := []string{"main.go", "main_test.go"}
	if len(blocks) != len(files) {
		t.Fatalf("the tutorial has %d blocks of Go, want one for each of %v", len(blocks), files)
	}
	for i, file := range files {
		if code, _, _ := strings.Cut(blocks[i], "```"); code != read(t, file) {
			t.Errorf("the tutorial's block %d differs from %s", i+1, file)
		}
	}
}

func TestTheTutorialsCommandIsAnswered(t *testing.T) {
	blocks := strings.Split(read(t, "../../docs/start.md"), "```json\n")[1:]
	if len(blocks) != 1 {
		t.Fatalf("the tutorial has %d blocks of JSON, want one", len(blocks))
	}
	line, _, _ := strings.Cut(blocks[0], "```")
	var typed struct {
		Name string
		Body int
	}
	if err := json.Unmarshal([]byte(line), &typed); err != nil {
		t.Fatal(err)
	}
	if _, err := roomtest.New(t, game, roomtest.Options{}).Join("ana").Command(typed.Name, typed.Body); err != nil {
		t.Error(err)
	}
}

func TestTheGameFitsIn60Lines(t *testing.T) {
	if lines := strings.Count(read(t, "main.go"), "\n"); lines > 60 {
		t.Errorf("main.go has %d lines", lines)
	}
}

func TestTheHintsLeadToTheNumber(t *testing.T) {
	r := roomtest.New(t, game, roomtest.Options{})
	ana := r.Join("ana")
	if _, err := ana.Command("guess", "fifty"); err == nil {
		t.Error("a word was taken as a guess")
	}
	low, high, hint := 1, 100, ""
	for range 7 {
		n := (low + high) / 2
		answer, err := ana.Command("guess", n)
		if err != nil || answer.Decode(&hint) != nil {
			t.Fatalf("guess %d: answer %x, error %v", n, answer, err)
		}
		switch hint {
		case "right":
			return
		case "too low":
			low = n + 1
		case "too high":
			high = n - 1
		}
	}
	t.Error("seven halvings did not find the number")
}
