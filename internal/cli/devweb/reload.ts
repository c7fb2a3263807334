// Reloads the page when its files change. The query says when the page was served.
const address = new URL(`reload${new URL(import.meta.url).search}`, import.meta.url).href.replace(/^http/, "ws");

function listen(): void {
  const socket = new WebSocket(address);
  socket.onmessage = () => location.reload();
  socket.onclose = () => setTimeout(listen, 1000);
}

listen();
