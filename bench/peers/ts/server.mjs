// Serves the workload with the official TypeScript SDK. Flags as in ../../workload.
import { createServer } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { McpServer, createMcpHandler } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

const flag = name => process.argv.includes(name) ? process.argv[process.argv.indexOf(name) + 1] : undefined;
const names = ['search_logbook', ...Array.from({ length: Number(flag('-tools') ?? 0) }, (_, i) => `search_${String(i).padStart(4, '0')}`)];

const searchTool = {
  description: 'Search the operations logbook for past entries. Use this when the user asks about a previous incident, an error message, or how something was handled before.',
  inputSchema: z.object({ query: z.string().describe('Words to look for'), limit: z.number().int().default(5).describe('Most entries to return') }),
  outputSchema: z.object({ hits: z.array(z.object({ date: z.string(), author: z.string(), text: z.string() })) }),
};
const echoTool = { description: 'Send the text back.', inputSchema: z.object({ text: z.string().describe('Text to send back') }) };

function search({ query, limit }) {
  const hits = Array.from({ length: limit }, (_, i) => ({
    date: '2026-03-14',
    author: `shift-${i}`,
    text: `Transfers stalled on "${query}" at the storage site.\nRestarted the agent and the queue drained within 20 minutes.`,
  }));
  return { content: [{ type: 'text', text: JSON.stringify({ hits }) }], structuredContent: { hits } };
}

function build() {
  const server = new McpServer({ name: 'ts', version: '1' });
  for (const name of names) server.registerTool(name, searchTool, search);
  server.registerTool('echo', echoTool, ({ text }) => ({ content: [{ type: 'text', text }] }));
  return server;
}

if (flag('-http')) {
  const [host, port] = flag('-http').split(':');
  createServer(toNodeHandler(createMcpHandler(build, { responseMode: 'json' }))).listen(Number(port), host);
} else {
  serveStdio(build);
}
