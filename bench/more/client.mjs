// The official TypeScript SDK's client, driven by node.go.
import { createInterface } from "node:readline";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { url, command, inFlight, call, want } = JSON.parse(process.argv[1]);
const client = new Client({ name: "bench", version: "1" });
await client.connect(
  url
    ? new StreamableHTTPClientTransport(new URL(url))
    : new StdioClientTransport({ command: command[0], args: command.slice(1) }),
);

for await (const length of createInterface({ input: process.stdin })) {
  const start = performance.now();
  const elapsed = () => (performance.now() - start) * 1e6;
  let done = 0;
  const lane = async () => {
    do {
      const { content } = await client.callTool(call);
      if (content.length !== 1 || content[0].text !== want) throw new Error("the reply is wrong");
      done++;
    } while (elapsed() < Number(length));
  };
  await Promise.all(Array.from({ length: inFlight }, lane));
  console.log(String(Math.round(elapsed() / done)));
}
await client.close();
