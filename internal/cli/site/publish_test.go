package site

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"
)

func get(site http.Handler, path string, headers ...string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	site.ServeHTTP(w, r)
	return w
}

func TestAPublishedScriptHidesItsSourceAndFollowsIt(t *testing.T) {
	f := newFolder(t, map[string]string{"src/client.ts": "// " + secret + "\nimport { n } from './n.ts'; import './a.css'; console.log(n);", "src/n.ts": "export const n = 4001;", "src/a.css": "p { top: 0 }"})
	var log strings.Builder
	site := Publish(f.options, &log).(*published)
	script := func(words string) string {
		t.Helper()
		site.checked = time.Time{}
		w := get(site, "/src/client.ts")
		if body := w.Body.String(); !strings.Contains(body, words) || strings.Contains(body, secret) || strings.Contains(body, "sourceMappingURL") {
			t.Fatalf("the script is %q, want one with %q", body, words)
		}
		return w.Header().Get("ETag")
	}
	script("p{top:0}")
	first := script("4001")
	for path, tag := range map[string]string{"/src/client.ts": first, "/lib.js": get(site, "/lib.js").Header().Get("ETag")} {
		if w := get(site, path, "If-None-Match", tag); w.Code != http.StatusNotModified {
			t.Errorf("%s, unchanged, gives %d", path, w.Code)
		}
	}

	f.write("src/n.ts", "export const n = ;")
	script("4001")
	script("4001")
	if strings.Count(log.String(), "n.ts:1:") != 1 {
		t.Errorf("the log is %q, want the error once", log.String())
	}
	f.write("src/n.ts", "export const n = 400002;")
	if script("400002") == first {
		t.Error("the ETag has not changed")
	}
}

func TestAPublishedScriptThatNeverBuiltNamesNoFile(t *testing.T) {
	f := newFolder(t, map[string]string{"src/client.ts": "import '../game.ts';"})
	if body := get(Publish(f.options, new(strings.Builder)), "/src/client.ts").Body.String(); !strings.HasPrefix(body, "throw") || strings.Contains(body, ".ts") {
		t.Errorf("the script is %q", body)
	}
}

func TestOnlyAFolderWithNoSignOfPrivateFilesIsServedWhole(t *testing.T) {
	for sign, want := range map[string]int{
		"app.js": http.StatusOK, "package.json": http.StatusNotFound, "go.mod": http.StatusNotFound, "Rules.TS": http.StatusNotFound,
		"bin/mygame": http.StatusNotFound, "data/key": http.StatusNotFound,
	} {
		f := folder{T: t, dir: resolved(t.TempDir())}
		for _, name := range []string{sign, Index, "assets/levels.json", ".env", ".well-known/security.txt"} {
			f.write(name, "")
		}
		options := Options{Dir: f.dir}
		if _, err := os.Stat(f.path("data")); err == nil {
			options.Private = []string{f.path("data")}
		} else if sign == "bin/mygame" {
			options.Game = f.path(sign)
		}
		site := Publish(options, t.Output())
		for path, want := range map[string]int{"/assets/levels.json": want, "/" + sign: want, "/.well-known/security.txt": want, "/": http.StatusOK, "/.env": http.StatusNotFound, "/assets/": http.StatusNotFound} {
			if got := get(site, path).Code; got != want {
				t.Errorf("beside %s, %s gives %d, want %d", sign, path, got, want)
			}
		}
	}
}

func TestAPageThatNamesTypeScriptMarksAProject(t *testing.T) {
	f := folder{T: t, dir: resolved(t.TempDir())}
	f.write(Index, `<script type="module" src="src/main.ts"></script>`)
	f.write("src/main.ts", "const n: number = 4001; console.log(n); // "+secret)
	f.write("src/other.ts", secret)
	site := Publish(Options{Dir: f.dir}, t.Output())
	if body := get(site, "/src/main.ts").Body.String(); !strings.Contains(body, "4001") || strings.Contains(body, secret) {
		t.Errorf("the script is %q", body)
	}
	if got := get(site, "/src/other.ts").Code; got != http.StatusNotFound {
		t.Errorf("other source gives %d", got)
	}
}

func TestAPublishedSiteFollowsItsLink(t *testing.T) {
	f := folder{T: t, dir: resolved(t.TempDir())}
	for _, name := range []string{"1/index.html", "1/app.js", "2/index.html", "2/app.js", "3/index.html", "3/app.js", "3/package.json"} {
		f.write(name, name)
	}
	link := func(target string) {
		_ = os.Remove(f.path("current"))
		if err := os.Symlink(target, f.path("current")); err != nil {
			t.Fatal(err)
		}
	}
	link("1")
	site := Publish(Options{Dir: f.path("current")}, t.Output()).(*published)
	for _, step := range []struct{ target, path, want string }{
		{"missing", "/app.js", "1/app.js"}, {"2", "/app.js", "2/app.js"}, {"3", "/", "3/index.html"}, {"3", "/app.js", "404 page not found\n"},
	} {
		link(step.target)
		site.checked = time.Time{}
		if got := get(site, step.path).Body.String(); got != step.want {
			t.Errorf("with a link to %s, %s is %q, want %q", step.target, step.path, got, step.want)
		}
	}
}

func TestAFoldersNameLeadsToItsPage(t *testing.T) {
	f := folder{T: t, dir: resolved(t.TempDir())}
	f.write("help/how to/index.html", "")
	f.write(".hidden/index.html", "")
	site := Publish(Options{Dir: f.dir}, t.Output())
	for path, want := range map[string]string{"/help/how%20to?a=1": "how%20to/?a=1", "/help": "", "/.hidden": ""} {
		if got := get(site, path).Header().Get("Location"); got != want {
			t.Errorf("%s leads to %q, want %q", path, got, want)
		}
	}
}
