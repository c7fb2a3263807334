// Command host runs rooms of the probe game and of the stock games.
package main

import (
	"os"

	"github.com/roomd-dev/roomd/games"
	"github.com/roomd-dev/roomd/sdk/host"
	"github.com/roomd-dev/roomd/test/probe"
)

func main() {
	if addr := os.Getenv(probe.MeterVariable); addr != "" {
		go func() { panic(probe.ServeMeter(addr)) }()
	}
	host.Main(append(games.All(), probe.Game(os.Getenv(probe.FixedVariable) != ""), probe.WorldGame())...)
}
