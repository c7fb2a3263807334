//go:build !unix

package local

// CheckOwner passes every folder, since new files here take their folder's rights.
func CheckOwner(string) error { return nil }
