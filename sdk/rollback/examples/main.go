// Command examples plays short matches of the rollback library on a simulated
// network. With no argument it runs all of them:
//
//	go run ./sdk/rollback/examples [two-peers|four-peers|desync|drop-out|cost|packing]
package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
)

var examples = []struct {
	name string
	run  func()
}{
	{"two-peers", twoPeers},
	{"four-peers", fourPeers},
	{"desync", desync},
	{"drop-out", dropOut},
	{"cost", cost},
	{"packing", packing},
}

func main() {
	log.SetFlags(0)
	var names []string
	for _, example := range examples {
		names = append(names, example.name)
	}
	chosen := os.Args[1:]
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			log.Fatalf("no example is called %q: choose from %s", name, strings.Join(names, ", "))
		}
	}
	for _, example := range examples {
		if len(chosen) == 0 || slices.Contains(chosen, example.name) {
			fmt.Println("==", example.name)
			example.run()
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
