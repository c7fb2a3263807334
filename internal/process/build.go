package process

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"regexp"
)

// buildIDWithin is how far into an executable Go's linker puts the build id.
const buildIDWithin = 64 << 10

// Fingerprint is a short name for an executable, which differs whenever its code does.
func Fingerprint(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("identify this build: %w", err)
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, buildIDWithin))
	hash := sha256.New()
	if id := regexp.MustCompile(`([\w-]{20}/){3}[\w-]{20}`).Find(head); id != nil {
		hash.Write(id)
	} else if err == nil {
		// Reproducible builds may blank the id, and then only the whole file will do.
		hash.Write(head)
		_, err = io.Copy(hash, file)
	}
	if err != nil {
		return "", fmt.Errorf("identify this build: %w", err)
	}
	return hex.EncodeToString(hash.Sum(nil)[:6]), nil
}
