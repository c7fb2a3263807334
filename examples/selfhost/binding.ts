// The frames of the JSON binding that this server uses. A field at its zero value is left out.

export interface Grant {
  roomId: string;
  grant: number;
}

export interface State {
  schema?: { version: number };
  properties?: Record<string, string>;
  blob?: string;
}

export interface Offer {
  id: string;
  start: { tick?: number; timeUs?: number; state?: State; seats?: { actor: string }[] };
}

export interface Turn {
  tick: number;
  timeUs?: number;
  events?: { id: number; command?: object; left?: { actor: string } }[];
}

export interface Redeemed {
  requestId: string;
  actor?: string;
  refusal?: string;
}

export interface Changes {
  tick?: number;
  handled?: number | undefined;
  outcomes?: { event: number; rejection: string }[];
  state?: State;
  blob?: string;
}

export interface Incoming extends Partial<Grant> {
  attached?: object;
  offer?: Offer;
  turn?: Turn;
  snapshotDue?: object;
  releaseDue?: object;
  redeemed?: Redeemed;
  revoked?: { reason: string; detail?: string };
  refused?: { message: string };
}

export type RoomFrame =
  | { accept: { offer: string; changes: Changes; timeUs: number; savesWhenDue: boolean; address: string } }
  | { changes: Changes }
  | { release: Changes }
  | { redeem: { ticket: string; requestId: string } }
  | { dropped: { actor: string } };

interface Attach {
  protocolVersion: 1;
  maxRooms: number;
  games: { name: string; schema: { version: number }; oldestVersion: number; newestVersion: number }[];
}

/** Connects to the sidecar, and returns the way to send to it. The process ends with the connection. */
export function bind(attach: Attach, handle: (frame: Incoming) => void): (frame: Grant & RoomFrame) => void {
  const { ROOMD_BINDING_WS: url, ROOMD_BINDING_SECRET: secret } = process.env;
  if (!url || !secret) {
    console.error("start this server with: hostagent bind -- node server.ts");
    process.exit(2);
  }
  const socket = new WebSocket(url, `roomd-secret.${secret}`);
  const send = (frame: object) => socket.send(JSON.stringify(frame));
  socket.onopen = () => {
    send({ attach });
    setInterval(() => send({ heartbeat: {} }), 250);
  };
  socket.onmessage = (message) => handle(JSON.parse(message.data));
  socket.onclose = () => {
    console.error("the connection to the sidecar has ended");
    process.exit(1);
  };
  return send;
}
