package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// checkout makes a small repository the working folder, and records one file of its baseline.
func checkout(t *testing.T, file string) {
	rules, err := os.ReadFile("../../buf.yaml")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	write(t, "buf.yaml", string(rules))
	write(t, baseline+"/"+file, "")
	write(t, changelog, "## Unreleased\n")
	write(t, "proto/http.yaml", "http: {rules: [{selector: Get, get: /v1/a}, {selector: List, get: /v1/b}]}")
	write(t, "proto/api.proto", `syntax = "proto3"; package api; message Room { string id = 1; }`)
	write(t, "internal/records.proto", `syntax = "proto3"; package records; message Record { string id = 1; }`)
	if err := visit(true, []string{file}); err != nil {
		t.Fatal(err)
	}
	if err := visit(false, []string{file}); err != nil {
		t.Fatalf("with nothing changed: %v", err)
	}
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

var fillIn = strings.NewReplacer(blankRow[0], "Use the old one", blankRow[1], "Use the new one.", blankRow[2], "It is faster.")

func TestABreakPassesOnlyIfTheChangelogExplainsIt(t *testing.T) {
	for _, c := range []struct{ file, source, broken, named string }{
		{"routes.txt", "proto/http.yaml", "http: {rules: [{selector: Get, get: /v1/a}]}", "GET /v1/b"},
		{"proto.binpb.gz", "proto/api.proto", `syntax = "proto3"; package api; message Room { reserved 1; }`, `name "id"`},
	} {
		t.Run(c.file, func(t *testing.T) {
			checkout(t, c.file)
			write(t, c.source, c.broken)
			err := visit(false, []string{c.file})
			if err == nil || !strings.Contains(err.Error(), c.named) || !strings.Contains(err.Error(), changelog) {
				t.Fatalf("got %v, want the break and what to write", err)
			}
			offered := err.Error()[strings.LastIndex(err.Error(), "\n")+1:]
			row := fillIn.Replace(offered)
			for name, text := range map[string]string{
				"a row that is not filled in": "## Unreleased\n" + offered,
				"a row with no step":          "## Unreleased\n" + strings.Replace(row, "Use the new one.", "", 1),
				"a row about another break":   "## Unreleased\n" + strings.ReplaceAll(row, c.named, "other"),
				"a tag with no row":           "## Unreleased\n" + comment.FindString(row),
				"an earlier release's row":    "## Unreleased\n## 1.0.0\n" + row,
			} {
				if write(t, changelog, text); visit(false, []string{c.file}) == nil {
					t.Errorf("%s excused the break", name)
				}
			}
			write(t, changelog, "## Unreleased\n\n### Steps to upgrade\n\n"+row+"\n\n## 1.0.0\n")
			if err := visit(false, []string{c.file}); err != nil {
				t.Errorf("with the row filled in: %v", err)
			}
		})
	}
}

func TestNothingExcusesABreakOfStoredData(t *testing.T) {
	for _, c := range []struct{ file, module, source, broken string }{
		{"clusterpb.binpb.gz", "internal", "records.proto", `syntax = "proto3"; package records; message Record { uint64 id = 1; }`},
		{"proto.binpb.gz", "proto", "api.proto", `syntax = "proto3"; package api; message Room { uint64 id = 1; }`},
	} {
		t.Run(c.file, func(t *testing.T) {
			checkout(t, c.file)
			write(t, c.module+"/"+c.source, c.broken)
			breaks, err := bufBreaks(c.module, baseline+"/"+c.file)
			if err != nil || len(breaks) == 0 {
				t.Fatalf("buf found %q, %v", breaks, err)
			}
			text := "## Unreleased\n" + fillIn.Replace(unexplained("", c.file, breaks).Error())
			if err := unexplained(text, c.file, breaks); err != nil {
				t.Fatalf("the row would excuse nothing: %v", err)
			}
			write(t, changelog, text)
			if err := visit(false, []string{c.file}); err == nil || !strings.Contains(err.Error(), "cannot excuse") {
				t.Errorf("got %v, want a refusal", err)
			}
		})
	}
}

func TestKeysSurviveAMoveOrARename(t *testing.T) {
	recorded := []string{"cli roomView: id string", "cli roomView: seats []seatView", "cli hostView: id string"}
	for name, c := range map[string]struct{ now, lost []string }{
		"moved and renamed":   {[]string{"out room: id string", "out room: seats []seat", recorded[2]}, nil},
		"renamed, less a key": {[]string{"out room: id string", recorded[2]}, recorded[1:2]},
		"retyped":             {[]string{"cli roomView: id int", recorded[1], recorded[2]}, recorded[:1]},
		"no longer a list":    {[]string{recorded[0], "cli roomView: seats seatView", recorded[2]}, recorded[1:2]},
		"in another output":   {recorded[:2], recorded[2:]},
	} {
		if got, want := missingKeys(recorded, c.now), missing(c.lost, nil); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestAPrivateUnionCountsAsItsWords(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "index.d.ts", `export type { Resumed } from "./terms.ts";`)
	write(t, "terms.d.ts", "export type Cause = \"transfer\" | \"failover\";\nexport interface Resumed {\n    cause: Cause;\n}\n")
	got, err := exports("index.d.ts")
	want := []string{"interface Resumed {", `interface Resumed { cause: "transfer";`, `interface Resumed { cause: "failover";`}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}
