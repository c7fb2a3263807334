#!/bin/sh
# Brings a store's pods up to date, one at a time: roll.sh etcd|nats
#
# It evicts them, and the store's PodDisruptionBudget refuses an eviction while
# another pod is not ready. It is safe to interrupt, and to run again.
set -eu
store=${1:?name the store: etcd or nats}
k() { kubectl --namespace roomd "$@"; }
field() { k get "statefulset/$store" --output "jsonpath={$1}"; }

generation=$(field .metadata.generation)
k wait "statefulset/$store" --for "jsonpath={.status.observedGeneration}=$generation"
while :; do
  revision=$(field .status.updateRevision)
  outdated=$(k get pods --output 'jsonpath={.items[*].metadata.name}' \
    --selector "app.kubernetes.io/name=roomd,app.kubernetes.io/component=$store,controller-revision-hash!=$revision")
  [ -n "$outdated" ] || break
  for pod in $outdated; do
    if printf '{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"%s"}}' "$pod" |
      k create --raw "/api/v1/namespaces/roomd/pods/$pod/eviction" --filename - >/dev/null; then
      echo "evicted $pod"
    else
      echo "$pod must wait"
    fi
  done
  sleep 2
done
replicas=$(field .spec.replicas)
k wait "statefulset/$store" --timeout 30m --for "jsonpath={.status.updatedReplicas}=$replicas"
k wait "statefulset/$store" --timeout 30m --for "jsonpath={.status.readyReplicas}=$replicas"
