// Package ts holds the source of the npm package @roomd/client, which the roomd
// command puts in new projects and in their pages. The Go client is sdk/client.
package ts

import "embed"

// Source is the package's folder src, its licence and its package.json.
//
//go:embed src LICENSE package.json
var Source embed.FS
