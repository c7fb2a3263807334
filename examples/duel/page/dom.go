//go:build js && wasm

package main

import "syscall/js"

var document = js.Global().Get("document")

func byID(id string) js.Value { return document.Call("getElementById", id) }

// setText leaves the same text alone, so that it can be selected and is not read out again.
func setText(element js.Value, text string) {
	if element.Get("textContent").String() != text {
		element.Set("textContent", text)
	}
}

// callback wraps f for as long as the page lives.
func callback(f func(js.Value)) js.Func {
	return js.FuncOf(func(_ js.Value, args []js.Value) any {
		f(args[0])
		return nil
	})
}

func listen(target js.Value, event string, f func(js.Value)) {
	target.Call("addEventListener", event, callback(f))
}
