// Package deploy tests drains, versions and rolling deploys with real processes.
package deploy
