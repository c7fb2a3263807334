// A module of its own, so that roomd's users do not inherit these requirements.
module github.com/roomd-dev/roomd/ci/compat

go 1.26.8

require (
	go.yaml.in/yaml/v3 v3.0.5
	golang.org/x/exp v0.0.0-20261211212107-2c960c75c82f
	golang.org/x/tools v0.54.0
)

require (
	golang.org/x/mod v0.44.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
)
