// Package selfhost tests dedicated servers and master clients, with real processes.
package selfhost
