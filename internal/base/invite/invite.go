// Package invite makes and reads invite codes.
//
// A room's code is stored as its key, behind a prefix that nobody may choose. So a code is
// unique among open rooms, is freed when its room closes, and is restored with it.
package invite

import (
	"crypto/rand"
	"fmt"
	"strings"
	"unicode"
)

const (
	// Alphabet has neither half of 0 O, 1 I L, 2 Z, 5 S, 6 G and 8 B, and no vowels to spell words with.
	Alphabet = "CDFHJKMNPQRTVWXY3479"
	// Length gives 25.6 billion codes.
	Length = 8

	// prefix begins as a player's key does, so a backend never had a key like it.
	prefix = "~~code:"
)

// New draws a code.
func New() string {
	code := make([]byte, 0, Length)
	for drawn := make([]byte, 1); len(code) < Length; {
		_, _ = rand.Read(drawn) // it cannot fail
		if i := int(drawn[0] % 32); i < len(Alphabet) {
			code = append(code, Alphabet[i])
		}
	}
	return string(code)
}

// Parse reads a code as a person typed or pasted it, and reports whether any room could have it.
func Parse(typed string) (code string, ok bool) {
	code = strings.Map(func(c rune) rune {
		switch {
		// Chat programs add invisible format characters, and a Japanese keyboard's dash is a letter.
		case unicode.In(c, unicode.White_Space, unicode.Dash, unicode.Cf), c == 'ー', c == 'ｰ':
			return -1
		case c >= '！' && c <= '～': // full width
			c -= '！' - '!'
		}
		return unicode.ToUpper(c)
	}, typed)
	return code, len(code) == Length && strings.Trim(code, Alphabet) == ""
}

// Key is the key of the room that has a code.
func Key(code string) string { return prefix + code }

// Of returns the code that a key stands for, and whether it stands for one.
func Of(key string) (code string, ok bool) {
	if code, ok = strings.CutPrefix(key, prefix); !ok {
		return "", false
	}
	return code, true
}

// CheckKey refuses a key that stands for a code. Whoever could name one could guess without limit.
func CheckKey(key string) error {
	if _, ok := Of(key); ok {
		return fmt.Errorf("keys that begin with %q are kept for invite codes", prefix)
	}
	return nil
}
