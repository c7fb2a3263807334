package files

import (
	"slices"
	"strings"
	"testing"
)

func TestMasterClaimsAreAListOfNames(t *testing.T) {
	const playerRun = clean + "authority: player\nmaster_claims:"
	for text, want := range map[string][]string{
		"":                           nil,
		" []":                        nil,
		" name":                      {"name"},
		" [name, 'https://x/rank']":  {"name", "https://x/rank"},
		"\n  - name\n  - no\n  - 10": {"name", "no", "10"},
	} {
		if types, err := ParseTypes("f", []byte(playerRun+text)); err != nil || !slices.Equal(types[0].GetMasterClaims(), want) {
			t.Errorf("%q gave %v, %v, want %q", text, types, err, want)
		}
	}
	for text, want := range map[string]string{
		playerRun + " name, rank":                         `f:12: master_claims "name, rank" is not one claim's name`,
		playerRun + " ['*']":                              "list each by itself",
		playerRun + " {name: true}":                       "takes a list of names",
		playerRun + " [[name]]":                           "takes a list of names",
		playerRun + " ['']":                               "a name is empty",
		playerRun + " [" + strings.Repeat("a,", 33) + "]": "the limit is 32",
		clean + "master_claims: [name]":                   "has no effect unless authority is player",
	} {
		if _, err := ParseTypes("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestGuestsIsASwitch(t *testing.T) {
	for text, want := range map[string]bool{"true": true, "Yes": true, `"on"`: true, "false": false, "no": false, "": false} {
		if types, err := ParseTypes("f", []byte(clean+"guests: "+text)); err != nil || types[0].GetGuests() != want {
			t.Errorf("guests: %s gave %v and %v", text, types, err)
		}
	}
	if _, err := ParseTypes("f", []byte(clean+"guests: 4")); err == nil || !strings.Contains(err.Error(), "choose true or false") {
		t.Errorf("a count gave %v", err)
	}
}
