// Package k8s tests deploy/ as far as that goes with no kubelet or container
// engine. The tests need the tag tools, and kustomize, kubectl and
// kube-apiserver on the PATH.
//
// For each overlay, the tests:
//   - Apply it to kube-apiserver as a server-side dry run, under the restricted Pod
//     Security level.
//   - Check that selectors, ports, budgets and grace periods agree, and that the
//     policies, as written, open only the needed paths.
//   - Run the Dockerfiles' go build lines, and start those binaries with the
//     rendered arguments and variables. Three nodes each of etcd and NATS run from
//     their Go modules with the rendered settings. Only addresses and mount paths
//     are changed.
//   - Ask every probe and metrics port, play while each router and host is
//     replaced, and take the quorum from both stores to check that no liveness
//     probe fails.
//   - Deploy and play a TypeScript game on the stock hosts, with this machine's
//     Node in place of the image's.
//   - Check that the bundled stores refuse plain text, a client with no login, and
//     a client that poses as a node.
//
// They also run roll.sh against Kubernetes' own controllers while a pod is down,
// and the manual's commands for the secrets and the first token, and check that
// .dockerignore leaves out no file that the binaries need.
package k8s
