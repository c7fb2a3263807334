// Before Node 25, the permission model does not cover the network. fetch, http, tls and WebSocket all come through here.
import dgram from "node:dgram";
import net from "node:net";

function refuse(): never {
  const advice =
    "a game cannot use the network: reach a backend with room.emit, and take its answer in backendCommands";
  throw Object.assign(new Error(advice), { code: "ERR_ACCESS_DENIED" });
}

net.Socket.prototype.connect = refuse;
dgram.Socket.prototype.bind = refuse;
