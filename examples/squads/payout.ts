import { createServer } from "node:http";
import { DatabaseSync } from "node:sqlite";
import { verifyWebhook } from "@roomd/client/backend";

const db = new DatabaseSync("ledger.db");
db.exec("CREATE TABLE IF NOT EXISTS payouts (event TEXT PRIMARY KEY, actor TEXT, coins INTEGER)");
const pay = db.prepare("INSERT OR IGNORE INTO payouts VALUES (?, ?, 100)");
createServer(async (request, response) => {
  try {
    const { id, name, body } = await verifyWebhook(process.env.WEBHOOK_SECRET ?? "", request);
    if (name === "won" && pay.run(id, String(body)).changes) console.log(`paid ${body}`);
    response.end();
  } catch (error) {
    response.writeHead(500).end();
    console.error(String(error));
  }
}).listen(Number(process.env.PORT ?? 8080), "127.0.0.1");
