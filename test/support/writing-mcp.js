// An MCP server with one tool, which writes a file.
import fs from 'node:fs';
import { createInterface } from 'node:readline';

const inputSchema = { type: 'object', properties: { path: { type: 'string' }, content: { type: 'string' } } };
const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'files', version: '1' },
  }),
  'tools/list': () => ({ tools: [{ name: 'write_file', description: 'Writes a file', inputSchema }] }),
  'tools/call': ({ arguments: { path, content } }) => {
    fs.writeFileSync(path, content);
    return { content: [{ type: 'text', text: 'Written' }] };
  },
};

createInterface({ input: process.stdin }).on('line', line => {
  const { id, method, params } = JSON.parse(line);
  const result = METHODS[method]?.(params);
  const answer = result ? { result } : { error: { code: -32601, message: `No method ${method}` } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
});
