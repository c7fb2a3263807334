// Package oncall tests the commands of whoever is on call, with real processes:
// drain, undrain, rooms inspect, rooms export and recover.
package oncall
