// An MCP server that can run only once at a time, as one that holds a port. It logs each start to the file it is given.
import fs from 'node:fs';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';

const [log] = process.argv.slice(2);
const portFile = `${log}.port`;
const holder = createServer().on('error', () => {
  fs.appendFileSync(log, 'port taken\n');
  process.exit(1);
});
holder.listen(fs.existsSync(portFile) ? Number(fs.readFileSync(portFile, 'utf8')) : 0, '127.0.0.1', () => {
  fs.writeFileSync(portFile, String(holder.address().port));
  fs.appendFileSync(log, 'started\n');
  createInterface({ input: process.stdin })
    .on('line', line => {
      const { id, method, params } = JSON.parse(line);
      const serverInfo = { name: 'holder', version: '1' };
      const result = {
        initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo },
        'tools/list': { tools: [] },
      }[method];
      const answer = result ? { result } : { error: { code: -32601, message: `No method ${method}` } };
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
    })
    // Like many such servers, it is slow to notice that its client has gone.
    .on('close', () => setTimeout(() => process.exit(0), 5000));
});
