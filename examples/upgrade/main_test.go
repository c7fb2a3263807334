package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func throw(t *testing.T, p *roomtest.Player, points int) (total int) {
	t.Helper()
	answer, err := p.Command("throw", points)
	if err == nil {
		err = answer.Decode(&total)
	}
	if err != nil {
		t.Fatal(err)
	}
	return total
}

func TestAMatchGoesUpAndBack(t *testing.T) {
	r := roomtest.New(t, v1(), roomtest.Options{})
	ana := r.Join("ana")
	want := throw(t, ana, 20)
	for i, build := range []room.Game{bridge(), v2(), bridge(), v1()} {
		if err := r.Upgrade(build); err != nil {
			t.Fatal(err)
		}
		want += 5
		if got := throw(t, ana, 5); got != want {
			t.Fatalf("after deploy %d the total is %d, want %d", i+1, got, want)
		}
	}
}

func TestAnExportedMatchLoadsInV2(t *testing.T) {
	r := roomtest.Load(t, v2(), "testdata/v1.json")
	if got := throw(t, r.Player("ana"), 5); got != 65 {
		t.Errorf("the total is %d, want 65", got)
	}
}

func TestWithoutTheBridgeThereIsNoWayBack(t *testing.T) {
	r := roomtest.New(t, v2(), roomtest.Options{})
	ana := r.Join("ana")
	throw(t, ana, 20)
	if err := r.Upgrade(v1()); err == nil || !strings.Contains(err.Error(), "the state has version 2") {
		t.Errorf("v1 answered %v", err)
	}
	throw(t, ana, 5)
	if got := roomtest.Get[playerV2](ana.View(), "player/ana").Throws; !slices.Equal(got, []int{20, 5}) {
		t.Errorf("after the refusal the throws are %v", got)
	}
}

func TestAPlayerWhoHasNotThrownMigratesBothWays(t *testing.T) {
	r := roomtest.New(t, bridge(), roomtest.Options{})
	ana := r.Join("ana")
	if err := r.Upgrade(v2()); err != nil {
		t.Fatal(err)
	}
	if got := roomtest.Get[playerV2](ana.View(), "player/ana").Throws; len(got) != 0 {
		t.Errorf("the throws are %v", got)
	}
	if err := r.Upgrade(bridge()); err != nil {
		t.Fatal(err)
	}
	if got := throw(t, ana, 5); got != 5 {
		t.Errorf("the total is %d", got)
	}
}

func TestAChangeWithNoNewVersionIsRefused(t *testing.T) {
	careless := v2()
	careless.Version = 1
	err := roomtest.New(t, v1(), roomtest.Options{}).Upgrade(careless)
	if err == nil || !strings.Contains(read(t, guide), strings.TrimPrefix(err.Error(), "restore state: ")) {
		t.Errorf("got %v, want the refusal that the guide shows", err)
	}
}

const guide = "../../docs/upgrading.md"

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestTheGuideShowsThisCode(t *testing.T) {
	files, _ := filepath.Glob("*.go")
	var source string
	for _, file := range files {
		source += read(t, file)
	}
	blocks := strings.Split(read(t, guide), "```go\n")[1:]
	if len(blocks) == 0 {
		t.Fatal("the guide has no Go")
	}
	for i, block := range blocks {
		if code, _, _ := strings.Cut(block, "```"); !strings.Contains(source, code) {
			t.Errorf("the guide's block %d is not in this example:\n%s", i+1, code)
		}
	}
}
