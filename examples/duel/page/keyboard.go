//go:build js && wasm

package main

import (
	"strings"
	"syscall/js"

	"github.com/roomd-dev/roomd/examples/duel/duel"
)

// Keys go by their place on the keyboard, whatever its layout prints on them.
var bindings = map[string]struct {
	player int
	bit    uint64
}{
	"KeyW": {0, duel.Up}, "KeyA": {0, duel.Left}, "KeyS": {0, duel.Down}, "KeyD": {0, duel.Right},
	"ArrowUp": {1, duel.Up}, "ArrowLeft": {1, duel.Left}, "ArrowDown": {1, duel.Down}, "ArrowRight": {1, duel.Right},
}

// keyboard gives the arrow keys to a slider that was reached by Tab, and otherwise to the game.
type keyboard struct {
	// tapped keeps a press that ends between two ticks.
	held, tapped [duel.Players]uint64
}

func newKeyboard() *keyboard {
	k := &keyboard{}
	listen(document, "keydown", k.down)
	listen(document, "keyup", func(event js.Value) {
		key := bindings[event.Get("code").String()]
		k.held[key.player] &^= key.bit
	})
	// A key that is let go in another window sends no keyup.
	listen(js.Global(), "blur", func(js.Value) { *k = keyboard{} })
	listen(byID("controls"), "click", func(event js.Value) {
		if byPointer := event.Get("detail").Int() > 0; byPointer {
			focusGame()
		}
	})
	listen(byID("controls"), "pointerup", func(js.Value) { focusGame() })
	return k
}

func (k *keyboard) down(event js.Value) {
	code := event.Get("code").String()
	if code == "Escape" {
		focusGame()
	}
	key, bound := bindings[code]
	shortcut := event.Get("ctrlKey").Bool() || event.Get("metaKey").Bool() || event.Get("altKey").Bool()
	sliding := strings.HasPrefix(code, "Arrow") && event.Get("target").Get("type").String() == "range"
	if !bound || shortcut || sliding {
		return
	}
	event.Call("preventDefault")
	k.held[key.player] |= key.bit
	k.tapped[key.player] |= key.bit
}

// sample returns each player's input for one tick.
func (k *keyboard) sample() (inputs [duel.Players]uint64) {
	for i := range inputs {
		inputs[i], k.tapped[i] = k.held[i]|k.tapped[i], 0
	}
	return inputs
}

func focusGame() { byID("views").Call("focus", map[string]any{"preventScroll": true}) }
