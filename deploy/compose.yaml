# A TypeScript game on one machine. In this folder:
#   DOMAIN=play.example.com GAME=/path/to/game docker compose up -d
#   docker compose exec roomd roomd token --operator
name: roomd
services:
  roomd:
    build: ..
    command: [roomd, serve, --guests, game.ts]
    working_dir: /game
    environment:
      ROOMD_DOMAIN: ${DOMAIN:?set DOMAIN to the name that players dial}
      ROOMD_DATA_DIR: /data
    volumes:
      - ${GAME:?set GAME to the folder of game.ts}:/game:ro
      - data:/data
    # IPv4 only: Docker may relay IPv6 from an address of its own, which all players would share.
    ports: ["0.0.0.0:80:80", "0.0.0.0:443:443", "0.0.0.0:7400:7400"]
    restart: unless-stopped
    init: true
    stop_grace_period: 60s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    sysctls:
      net.ipv4.ip_unprivileged_port_start: 0
    ulimits:
      nofile: 65536
    # Unlike the default, this driver rotates its files.
    logging:
      driver: local
volumes:
  data:
