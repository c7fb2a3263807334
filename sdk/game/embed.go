// Package game holds the source of the npm package @roomd/game, which the roomd
// command compiles into every TypeScript build. Go games are written on sdk/room.
package game

import "embed"

// Source is the package's folder src, its licence and its package.json.
//
//go:embed src LICENSE package.json
var Source embed.FS
