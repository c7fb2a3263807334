// Package k8s tests deploy/ as far as that goes with no kubelet or container
// engine. The tests need the tag tools, and kustomize, kubectl and
// kube-apiserver on the PATH.
package k8s
