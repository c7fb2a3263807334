// Package install tests roomd as it reaches a user: from `go install` or an
// archive, in a shell, and as a dependency. What builds a release, or needs git,
// Node or a shell, has the build tag tools.
package install
