// Package acceptance tests roomd as real processes, on real etcd and NATS.
//
// Each folder is a topic, whose tests are the methods of its Suite. They all run
// in this package's binary. Most of them wait for leases and timers, and go test
// would run only one package per core, and link and build anew for each.
//
//	go test ./test/acceptance -run /failover
//	go test ./test/acceptance -run /failover/RoomsPlayOnWithoutEtcd
//
// A suite's SetUp method, if it has one, starts what its tests share. A test
// that is not parallel runs alone in its suite, but beside those of other suites.
package acceptance
