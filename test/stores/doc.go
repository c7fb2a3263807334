// Package stores tests real processes on stores that are wrong, full or damaged.
package stores
