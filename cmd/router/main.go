// Command router serves the roomd API and carries players to their rooms.
package main

import (
	"context"
	"os"

	"github.com/roomd-dev/roomd/internal/router/routerd"
)

func main() { os.Exit(routerd.Main(context.Background(), os.Args[1:])) }
