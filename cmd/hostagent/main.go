// Command hostagent runs rooms of the games that come with roomd.
package main

import (
	"github.com/roomd-dev/roomd/games"
	"github.com/roomd-dev/roomd/sdk/host"
)

func main() { host.Main(games.All()...) }
