package secure

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileBytes holds a system's whole list of authorities.
const maxFileBytes = 1 << 20

// ReadFile reads a file that may hold a secret, without the white space around it.
// A byte order mark says how it is encoded.
func ReadFile(path string) (string, error) {
	file, err := os.Open(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && looksSecret(path) {
		return "", fmt.Errorf("%w (its name is not shown, in case that is the secret itself)", failed.Err)
	}
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return "", fmt.Errorf("%s is over %d bytes, too large for a key or a certificate", path, maxFileBytes)
	}
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	// A key of random bytes may hold a few.
	if 3*bytes.Count(text, []byte{0}) > len(text) {
		return "", fmt.Errorf("%s holds NUL bytes, as UTF-16 with no byte order mark does: save it as UTF-8 text", path)
	}
	return strings.TrimSpace(string(text)), err
}

// looksSecret spots a key, token or login that was given in place of its file's name.
func looksSecret(path string) bool {
	const shortestKey = 32
	return !strings.ContainsAny(path, `/\`) && (len(path) >= shortestKey || strings.Contains(path, ":"))
}

// unfinished begins the name of a file that WriteFile has yet to rename.
const unfinished = ".roomd-"

// WriteFile leaves the old file or the whole new one, even if the machine
// stops. Only its owner can read the new one.
func WriteFile(path string, data []byte) error {
	return WriteFileWith(path, func(to io.Writer) error {
		_, err := to.Write(data)
		return err
	})
}

// WriteFileWith is WriteFile for what is too large to hold. If write fails, the old file stays.
func WriteFileWith(path string, write func(io.Writer) error) error {
	temp, err := os.CreateTemp(filepath.Dir(path), unfinished+"*")
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err) // without a name that the caller never gave
	}
	defer os.Remove(temp.Name())
	if err := errors.Join(write(temp), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), path); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// SyncDir makes the names in a folder outlast a power cut, where the system has a way to.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err == nil {
		err = errors.Join(dir.Sync(), dir.Close())
	}
	if runtime.GOOS == "windows" || errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return err
}

// RemoveUnfinished removes what WriteFile left in a folder when it was killed.
func RemoveUnfinished(dir string) error { return RemovePrefixed(dir, unfinished) }

// RemovePrefixed removes the files of a folder whose names begin with prefix. The folder need not exist.
func RemovePrefixed(dir, prefix string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if !entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
