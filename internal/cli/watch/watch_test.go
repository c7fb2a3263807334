package watch

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// project is a folder of real files, whose times are those of the test's clock.
type project struct {
	*testing.T
	*Watcher
	dir string
}

func inProject(t *testing.T, test func(p project)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		p := project{T: t, dir: t.TempDir()}
		p.write("game.go", "old")
		p.write("lib/lib.go", "old")
		time.Sleep(time.Second)
		p.Watcher = New(Options{Ignore: []string{p.path("data")}, Match: func(name string) bool { return strings.HasSuffix(name, ".go") }})
		test(p)
	})
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

func (p project) check(err error) {
	if err != nil {
		p.Error(err)
	}
}

func (p project) write(name, text string) {
	p.check(os.MkdirAll(filepath.Dir(p.path(name)), 0o700))
	p.check(os.WriteFile(p.path(name), []byte(text), 0o600))
	p.check(os.Chtimes(p.path(name), time.Now(), time.Now()))
}

func (p project) want(names ...string) {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.Context(), time.Second)
	defer cancel()
	for i, name := range names {
		names[i] = p.path(name)
	}
	if got := p.Wait(ctx); !slices.Equal(got, names) {
		p.Errorf("got the changes %q, want %q", got, names)
	}
}

func TestASaveIsReportedOnceAndSoonAfterItsLastWrite(t *testing.T) {
	for name, save := range map[string]func(p project){
		"in place": func(p project) { p.write("game.go", "new") },
		"rename over": func(p project) {
			p.write("game.go.tmp", "new")
			p.check(os.Rename(p.path("game.go.tmp"), p.path("game.go")))
		},
		"several writes": func(p project) {
			for n := range 9 {
				time.Sleep(10 * time.Millisecond)
				p.write("game.go", strings.Repeat("x", n+1))
			}
		},
		"empty then fill": func(p project) {
			p.write("game.go", "")
			time.Sleep(200 * time.Millisecond)
			p.write("game.go", "new")
		},
		"delete then create": func(p project) {
			p.check(os.Remove(p.path("game.go")))
			time.Sleep(200 * time.Millisecond)
			p.write("game.go", "new")
		},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, func(p project) {
				p.Set([]string{p.path("game.go")})
				saved := make(chan time.Time, 1)
				time.AfterFunc(101*time.Millisecond, func() {
					save(p)
					saved <- time.Now()
				})
				p.want("game.go")
				reported := time.Now()
				if took := reported.Sub(<-saved); took < 0 || took > 2*pollEvery {
					p.Errorf("it was reported %s after the save", took)
				}
				p.want()
			})
		})
	}
}

func TestASaveDuringABuildIsNotMissed(t *testing.T) {
	inProject(t, func(p project) {
		p.write("game.go", "saved during the first build")
		p.Set([]string{p.path("game.go")})
		p.want("game.go")
		p.write("game.go", "imports lib")
		p.write("lib/lib.go", "new")
		time.Sleep(time.Second)
		p.Set([]string{p.path("game.go"), p.path("lib/lib.go")})
		p.want("game.go", "lib/lib.go")
	})
}

func TestReplacingTheSetIsNoChange(t *testing.T) {
	inProject(t, func(p project) {
		p.Set([]string{p.path("game.go")})
		p.Set([]string{p.path("lib"), p.path("missing.ts")})
		p.write("game.go", "new")
		p.want()
		p.write("missing.ts", "new")
		p.want("missing.ts")
	})
}

func TestAFolderCountsOnlyChangesToItsSource(t *testing.T) {
	inProject(t, func(p project) {
		p.Set([]string{p.dir + "/...", p.path("node_modules/named.js")})
		for _, name := range []string{"game.go", "notes.txt", ".#game.go", ".git/a.go", "data/a.go", "lib/node_modules/a.go", "node_modules/named.js"} {
			p.write(name, "old")
		}
		p.want()
		p.write("added/added.go", "new")
		p.check(os.Remove(p.path("lib/lib.go")))
		p.want("added/added.go", "lib/lib.go")
		p.Set([]string{p.dir})
		p.write("added/added.go", "newer")
		p.want()
	})
}
