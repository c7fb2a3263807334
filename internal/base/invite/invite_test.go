package invite

import (
	"strings"
	"testing"
)

func TestACodeIsReadAsPeopleTypeIt(t *testing.T) {
	for _, typed := range []string{
		"CDFH3479", "cdfh3479", " cdFH-3479\n", "C D F H 3 4 7 9", "cdfh–3479", "cdfh—3479", "cdfh\u20113479", "cdfh−3479",
		"cdfh\u00a03479", "cdfh\u202f3479", "\u200ecdfh\u200b3479\ufeff", "ｃｄｆｈー３４７９\u3000", "ＣＤＦＨ－3479",
	} {
		if code, ok := Parse(typed); code != "CDFH3479" || !ok {
			t.Errorf("%q reads as %q, %t", typed, code, ok)
		}
	}
	for _, typed := range []string{"", "--------", "CDFH347", "CDFH34799", "CDFO3479", "CDF\xff3479", "CDÉ3479"} {
		if code, ok := Parse(typed); ok {
			t.Errorf("%q reads as %q", typed, code)
		}
	}
}

func TestCodesUseTheAlphabetEvenly(t *testing.T) {
	const each = 4000 // a tenth of it is over six standard deviations
	var all strings.Builder
	for range each * len(Alphabet) / Length {
		code := New()
		if read, ok := Parse(code); read != code || !ok {
			t.Fatalf("%q reads as %q, %t", code, read, ok)
		}
		all.WriteString(code)
	}
	for _, c := range Alphabet {
		if n := strings.Count(all.String(), string(c)); n < each*9/10 || n > each*11/10 {
			t.Errorf("%c was drawn %d times, want about %d", c, n, each)
		}
	}
}
