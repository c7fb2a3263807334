package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"strings"
	"testing"
)

func TestAZipHoldsItsFilesAndNotTheTime(t *testing.T) {
	data, err := packZip("top", []file{{"roomd.exe", 0o755, []byte("code")}})
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := fs.ReadFile(archive, "top/roomd.exe"); string(got) != "code" || !archive.File[0].Modified.Equal(fileTime) {
		t.Errorf("read %q of %s, with error %v", got, archive.File[0].Modified, err)
	}
}

func TestABadReleaseIsRefusedBeforeAnyBuild(t *testing.T) {
	for cause, r := range map[string]release{
		"such as v1.0.0":       {Version: "1.0"},
		`"v1.0.0 -X a.b=c"`:    {Version: "v1.0.0 -X a.b=c"},
		"is not empty":         {Version: "v1.0.0", Out: "."},
		"root of the checkout": {Version: "v1.0.0", Out: t.TempDir()},
	} {
		if err := r.run(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%+v gave %v, want %q", r, err, cause)
		}
	}
}

func TestWithoutNodeTheClientMustBeLeftOut(t *testing.T) {
	t.Chdir("../..")
	t.Setenv("PATH", t.TempDir())
	r := release{Version: "v1.0.0", Out: t.TempDir()}
	if err := r.run(); err == nil || !strings.Contains(err.Error(), "install Node") || !strings.Contains(err.Error(), "--no-client") {
		t.Errorf("got %v, want both ways out", err)
	}
	r.NoClient = true
	if err := r.run(); err != nil {
		t.Errorf("with no client: %v", err)
	}
}
