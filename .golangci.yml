version: "2"

run:
  build-tags: [tools]
  relative-path-mode: gomod

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable: [bodyclose, depguard, durationcheck, errorlint, nolintlint, revive, unconvert]
  exclusions:
    presets: [std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: error-naming
        - name: error-return
        - name: receiver-naming
    depguard:
      rules:
        # The layout, top row first. A row imports its own row and those below it.
        # Each rule keeps one row from the files of all the rows below it.
        # Tests may import any row.
        below-harness:
          files:
            - "!$test"
            - "${base-path}/cmd/**"
            - "${base-path}/internal/cli/**"
            - "${base-path}/{sdk/host,sdk/roomtest}/**"
            - "${base-path}/{internal/router,internal/agent,internal/binding,internal/dev,internal/daemon,internal/bots,internal/load}/**"
            - "${base-path}/{internal/supervisor,internal/recovery,internal/console,internal/gateway,internal/link}/**"
            - "${base-path}/{internal/presence,internal/snapshot,internal/auth,internal/stores,internal/devfile,internal/secure}/**"
            - "${base-path}/{games,internal/lockstep/relay}/**"
            - "${base-path}/{sdk/room,sdk/client,sdk/rollback,internal/uplink,internal/authority}/**"
            - "${base-path}/{internal/rooms,internal/drain,internal/lockstep,internal/roomtype,internal/roomfile}/**"
            - "${base-path}/{internal/entity,internal/heard,internal/plainjson,internal/widetext,sdk/fixed}/**"
            - "${base-path}/{internal/clusterpb,internal/engine,internal/apierr,internal/limits,internal/task,internal/sweep,internal/words}/**"
            - "${base-path}/proto/**"
          deny:
            - {pkg: github.com/roomd-dev/roomd/test, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/bench, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/examples, desc: it is in a higher row}
        below-commands:
          files:
            - "!$test"
            - "${base-path}/internal/cli/**"
            - "${base-path}/{sdk/host,sdk/roomtest}/**"
            - "${base-path}/{internal/router,internal/agent,internal/binding,internal/dev,internal/daemon,internal/bots,internal/load}/**"
            - "${base-path}/{internal/supervisor,internal/recovery,internal/console,internal/gateway,internal/link}/**"
            - "${base-path}/{internal/presence,internal/snapshot,internal/auth,internal/stores,internal/devfile,internal/secure}/**"
            - "${base-path}/{games,internal/lockstep/relay}/**"
            - "${base-path}/{sdk/room,sdk/client,sdk/rollback,internal/uplink,internal/authority}/**"
            - "${base-path}/{internal/rooms,internal/drain,internal/lockstep,internal/roomtype,internal/roomfile}/**"
            - "${base-path}/{internal/entity,internal/heard,internal/plainjson,internal/widetext,sdk/fixed}/**"
            - "${base-path}/{internal/clusterpb,internal/engine,internal/apierr,internal/limits,internal/task,internal/sweep,internal/words}/**"
            - "${base-path}/proto/**"
          deny:
            - {pkg: github.com/roomd-dev/roomd/cmd, desc: it is in a higher row}
        below-cli:
          files:
            - "!$test"
            - "${base-path}/{sdk/host,sdk/roomtest}/**"
            - "${base-path}/{internal/router,internal/agent,internal/binding,internal/dev,internal/daemon,internal/bots,internal/load}/**"
            - "${base-path}/{internal/supervisor,internal/recovery,internal/console,internal/gateway,internal/link}/**"
            - "${base-path}/{internal/presence,internal/snapshot,internal/auth,internal/stores,internal/devfile,internal/secure}/**"
            - "${base-path}/{games,internal/lockstep/relay}/**"
            - "${base-path}/{sdk/room,sdk/client,sdk/rollback,internal/uplink,internal/authority}/**"
            - "${base-path}/{internal/rooms,internal/drain,internal/lockstep,internal/roomtype,internal/roomfile}/**"
            - "${base-path}/{internal/entity,internal/heard,internal/plainjson,internal/widetext,sdk/fixed}/**"
            - "${base-path}/{internal/clusterpb,internal/engine,internal/apierr,internal/limits,internal/task,internal/sweep,internal/words}/**"
            - "${base-path}/proto/**"
          deny:
            - {pkg: github.com/roomd-dev/roomd/internal/cli, desc: it is in a higher row}
        below-hosting:
          files:
            - "!$test"
            - "${base-path}/{internal/router,internal/agent,internal/binding,internal/dev,internal/daemon,internal/bots,internal/load}/**"
            - "${base-path}/{internal/supervisor,internal/recovery,internal/console,internal/gateway,internal/link}/**"
            - "${base-path}/{internal/presence,internal/snapshot,internal/auth,internal/stores,internal/devfile,internal/secure}/**"
            - "${base-path}/{games,internal/lockstep/relay}/**"
            - "${base-path}/{sdk/room,sdk/client,sdk/rollback,internal/uplink,internal/authority}/**"
            - "${base-path}/{internal/rooms,internal/drain,internal/lockstep,internal/roomtype,internal/roomfile}/**"
            - "${base-path}/{internal/entity,internal/heard,internal/plainjson,internal/widetext,sdk/fixed}/**"
            - "${base-path}/{internal/clusterpb,internal/engine,internal/apierr,internal/limits,internal/task,internal/sweep,internal/words}/**"
            - "${base-path}/proto/**"
          deny:
            - {pkg: github.com/roomd-dev/roomd/sdk/host, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/sdk/roomtest, desc: it is in a higher row}
        below-drivers:
          files:
            - "!$test"
            - "${base-path}/{internal/supervisor,internal/recovery,internal/console,internal/gateway,internal/link}/**"
            - "${base-path}/{internal/presence,internal/snapshot,internal/auth,internal/stores,internal/devfile,internal/secure}/**"
            - "${base-path}/{games,internal/lockstep/relay}/**"
            - "${base-path}/{sdk/room,sdk/client,sdk/rollback,internal/uplink,internal/authority}/**"
            - "${base-path}/{internal/rooms,internal/drain,internal/lockstep,internal/roomtype,internal/roomfile}/**"
            - "${base-path}/{internal/entity,internal/heard,internal/plainjson,internal/widetext,sdk/fixed}/**"
            - "${base-path}/{internal/clusterpb,internal/engine,internal/apierr,internal/limits,internal/task,internal/sweep,internal/words}/**"
            - "${base-path}/proto/**"
          deny:
            - {pkg: github.com/roomd-dev/roomd/internal/router, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/agent, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/binding, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/dev$, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/dev/, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/daemon, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/bots, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/load, desc: it is in a higher row}
        below-supervisor:
          files:
            - "!$test"
            - "${base-path}/{internal/presence,internal/snapshot,internal/auth,internal/stores,internal/devfile,internal/secure}/**"
            - "${base-path}/{games,internal/lockstep/relay}/**"
            - "${base-path}/{sdk/room,sdk/client,sdk/rollback,internal/uplink,internal/authority}/**"
            - "${base-path}/{internal/rooms,internal/drain,internal/lockstep,internal/roomtype,internal/roomfile}/**"
            - "${base-path}/{internal/entity,internal/heard,internal/plainjson,internal/widetext,sdk/fixed}/**"
            - "${base-path}/{internal/clusterpb,internal/engine,internal/apierr,internal/limits,internal/task,internal/sweep,internal/words}/**"
            - "${base-path}/proto/**"
          deny:
            - {pkg: github.com/roomd-dev/roomd/internal/supervisor, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/recovery, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/console, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/gateway, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/link, desc: it is in a higher row}
        below-stores:
          files:
            - "!$test"
            - "${base-path}/{games,internal/lockstep/relay}/**"
            - "${base-path}/{sdk/room,sdk/client,sdk/rollback,internal/uplink,internal/authority}/**"
            - "${base-path}/{internal/rooms,internal/drain,internal/lockstep,internal/roomtype,internal/roomfile}/**"
            - "${base-path}/{internal/entity,internal/heard,internal/plainjson,internal/widetext,sdk/fixed}/**"
            - "${base-path}/{internal/clusterpb,internal/engine,internal/apierr,internal/limits,internal/task,internal/sweep,internal/words}/**"
            - "${base-path}/proto/**"
          deny:
            - {pkg: github.com/roomd-dev/roomd/internal/presence, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/snapshot, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/auth$, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/auth/, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/stores, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/devfile, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/secure, desc: it is in a higher row}
        below-games:
          files:
            - "!$test"
            - "${base-path}/{sdk/room,sdk/client,sdk/rollback,internal/uplink,internal/authority}/**"
            - "${base-path}/{internal/rooms,internal/drain,internal/lockstep,internal/roomtype,internal/roomfile}/**"
            - "${base-path}/{internal/entity,internal/heard,internal/plainjson,internal/widetext,sdk/fixed}/**"
            - "${base-path}/{internal/clusterpb,internal/engine,internal/apierr,internal/limits,internal/task,internal/sweep,internal/words}/**"
            - "${base-path}/proto/**"
            - "!${base-path}/internal/lockstep/relay/**"
          deny:
            - {pkg: github.com/roomd-dev/roomd/games, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/lockstep/relay, desc: it is in a higher row}
        below-sdk:
          files:
            - "!$test"
            - "${base-path}/{internal/rooms,internal/drain,internal/lockstep,internal/roomtype,internal/roomfile}/**"
            - "${base-path}/{internal/entity,internal/heard,internal/plainjson,internal/widetext,sdk/fixed}/**"
            - "${base-path}/{internal/clusterpb,internal/engine,internal/apierr,internal/limits,internal/task,internal/sweep,internal/words}/**"
            - "${base-path}/proto/**"
            - "!${base-path}/internal/lockstep/relay/**"
          deny:
            - {pkg: github.com/roomd-dev/roomd/sdk/room$, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/sdk/room/, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/sdk/client, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/sdk/rollback, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/uplink, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/authority, desc: it is in a higher row}
        below-cores:
          files:
            - "!$test"
            - "${base-path}/{internal/entity,internal/heard,internal/plainjson,internal/widetext,sdk/fixed}/**"
            - "${base-path}/{internal/clusterpb,internal/engine,internal/apierr,internal/limits,internal/task,internal/sweep,internal/words}/**"
            - "${base-path}/proto/**"
          deny:
            - {pkg: github.com/roomd-dev/roomd/internal/rooms, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/drain, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/lockstep, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/roomtype, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/roomfile, desc: it is in a higher row}
        below-codecs:
          files:
            - "!$test"
            - "${base-path}/{internal/clusterpb,internal/engine,internal/apierr,internal/limits,internal/task,internal/sweep,internal/words}/**"
            - "${base-path}/proto/**"
          deny:
            - {pkg: github.com/roomd-dev/roomd/internal/entity, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/heard, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/plainjson, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/widetext, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/sdk/fixed, desc: it is in a higher row}
        below-records:
          files:
            - "!$test"
            - "${base-path}/proto/**"
          deny:
            - {pkg: github.com/roomd-dev/roomd/internal/clusterpb, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/engine, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/apierr, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/limits, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/task, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/sweep, desc: it is in a higher row}
            - {pkg: github.com/roomd-dev/roomd/internal/words, desc: it is in a higher row}

        # Each store has one client.
        etcd-client:
          files: ["$all", "!$test", "!${base-path}/{internal/presence,internal/stores,test/cluster,test/sim,test/chaos,test/soak}/**"]
          deny:
            - {pkg: go.etcd.io, desc: only internal/presence talks to etcd}
        nats-client:
          files: ["$all", "!$test", "!${base-path}/{internal/snapshot,internal/stores,test/cluster,test/chaos,test/soak}/**"]
          deny:
            - {pkg: github.com/nats-io, desc: only internal/snapshot talks to NATS}
        servers:
          files: ["$all", "!${base-path}/internal/stores/**"]
          deny:
            - {pkg: go.etcd.io/etcd/server, desc: only internal/stores embeds etcd}
            - {pkg: github.com/nats-io/nats-server, desc: only internal/stores embeds NATS}
