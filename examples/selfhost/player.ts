// A player that digs ten times a second. Run it as: roomd play --type mine --actor ann --json | node player.ts

import { createSocket } from "node:dgram";
import { createInterface } from "node:readline";

/** Plays on one ticket, and returns the way to stop. */
function dig(address: string, ticket: string): () => void {
  const { hostname, port, pathname } = new URL(`udp://${address}`);
  const udp = createSocket("udp4");
  const digging = setInterval(() => udp.send(`${pathname.slice(1)} ${ticket}`, Number(port), hostname), 100);
  udp.on("error", (error) => console.error(error.message));
  udp.on("message", (datagram) => {
    const message: { ended?: string } = JSON.parse(datagram.toString());
    console.log(JSON.stringify(message));
    if (message.ended) clearInterval(digging);
  });
  return () => {
    clearInterval(digging);
    udp.close();
  };
}

let current: { ticket: string; stop: () => void } | undefined;
for await (const line of createInterface({ input: process.stdin })) {
  const { event, address, ticket }: { event: string; address: string; ticket: string } = JSON.parse(line);
  // A ticket that is on its way to being redeemed may be sent again.
  if (event !== "ticket" || ticket === current?.ticket) continue;
  current?.stop();
  console.log(JSON.stringify({ connecting: address }));
  current = { ticket, stop: dig(address, ticket) };
}
current?.stop();
