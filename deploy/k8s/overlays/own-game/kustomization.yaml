# Routers, hosts of your own games, etcd and NATS.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: roomd
resources:
  - ../../base
components:
  - ../../stores
# Placeholders: roomd publishes no image. Build the Dockerfile and name yours here.
images:
  - {name: roomd-router, newName: registry.example/roomd, newTag: v1}
  # Built with deploy/game.Dockerfile. A new tag here rolls the hosts and nothing else.
  - {name: roomd-host, newName: registry.example/my-game, newTag: v1}
