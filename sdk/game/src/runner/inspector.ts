import { createServer } from "node:net";

/** Opens the inspector on a loopback port, once the process of the build before this one has let go of it. */
export async function openInspector(port: number): Promise<void> {
  const inspector = await import("node:inspector");
  const probe = createServer().unref();
  probe.on("error", () => setTimeout(() => probe.listen(port, "127.0.0.1"), 100).unref());
  probe.on("listening", () => probe.close(() => inspector.open(port, "127.0.0.1")));
  probe.listen(port, "127.0.0.1");
}
