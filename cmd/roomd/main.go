// Command roomd runs a development cluster, and operates any cluster.
package main

import (
	"os"

	"github.com/roomd-dev/roomd/internal/cli"
)

func main() { os.Exit(cli.Main()) }
