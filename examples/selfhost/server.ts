// A dedicated server with its own UDP port. Run it as: hostagent bind -- node server.ts

import { randomUUID } from "node:crypto";
import { createSocket, type RemoteInfo } from "node:dgram";
import { once } from "node:events";
import { parseArgs } from "node:util";
import { bind, type Incoming } from "./binding.ts";
import { Mine, type Peer, version } from "./mine.ts";

const maxPeers = 1000;
const maxDatagramBytes = 256;
const silenceMs = 2000;

const { values: flags } = parseArgs({
  options: {
    listen: { type: "string", default: "127.0.0.1" },
    port: { type: "string", default: "0" },
    advertise: { type: "string" },
  },
});

const mines = new Map<string, Mine>();
const peers = new Map<string, { peer: Peer; silence: NodeJS.Timeout }>();

const udp = createSocket("udp4").bind(Number(flags.port), flags.listen);
await once(udp, "listening");
const address = flags.advertise ?? `${flags.listen}:${udp.address().port}`;
udp.on("message", onDatagram);

const game = { name: "mine", schema: { version }, oldestVersion: version, newestVersion: version };
const send = bind({ protocolVersion: 1, maxRooms: 100, games: [game] }, onFrame);

function onFrame({ roomId = "", grant = 0, ...frame }: Incoming): void {
  if (frame.attached) console.log(`attached; players connect to ${address}`);
  if (frame.refused) console.error(`refused: ${frame.refused.message}`);
  if (frame.offer && mines.get(roomId)?.grant !== grant) {
    mines.get(roomId)?.close("the room has gone back to its last save");
    mines.set(roomId, new Mine(grant, frame.offer, (about) => send({ roomId, grant, ...about })));
    console.log(`running room ${roomId}`);
  }
  const mine = mines.get(roomId);
  if (mine?.grant !== grant) return;
  if (frame.offer) mine.accept(frame.offer, `${address}/${roomId}`);
  if (frame.turn) mine.turn(frame.turn);
  if (frame.snapshotDue) mine.snapshot();
  if (frame.releaseDue) mine.release();
  if (frame.redeemed) mine.redeemed(frame.redeemed);
  if (frame.revoked) {
    mine.close(`the room has left this server: ${frame.revoked.reason}`);
    mines.delete(roomId);
    console.log(`room ${roomId} is revoked: ${frame.revoked.reason}`);
  }
}

/** Every datagram is "ROOM TICKET". The first opens a connection, and each one digs. */
function onDatagram(datagram: Buffer, from: RemoteInfo): void {
  const [, room = "", ticket = ""] = /^(\S+) (\S+)$/.exec(datagram.toString("utf8", 0, maxDatagramBytes)) ?? [];
  const key = `${from.address}:${from.port} ${room} ${ticket}`;
  const known = peers.get(key);
  if (known) {
    known.peer.digging = true;
    known.silence.refresh();
    return;
  }
  const mine = mines.get(room);
  if (!mine || peers.size >= maxPeers || from.port === 0) return;

  const end = (silent: boolean) => {
    clearTimeout(silence);
    peers.delete(key);
    mine.remove(peer, silent);
  };
  const silence = setTimeout(end, silenceMs, true);
  const peer: Peer = {
    requestId: randomUUID(),
    ticket,
    digging: false,
    // A datagram that cannot be sent is as good as lost.
    send: (message) => udp.send(JSON.stringify(message), from.port, from.address, () => {}),
    disconnect(reason) {
      peer.send({ ended: reason });
      end(false);
    },
  };
  peers.set(key, { peer, silence });
  mine.admit(peer);
}
