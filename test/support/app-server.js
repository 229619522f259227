import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { codexBin } from '../../scripts/offline/codex-home.ts';
import { until } from '../../scripts/offline/terminal.ts';

/** Another client of Codex, as an editor's extension is. */
export async function withAppServer(world, flags, use) {
  const child = spawn(codexBin, [...flags, 'app-server'], {
    env: world.env,
    cwd: world.workspace,
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  const messages = [];
  createInterface({ input: child.stdout }).on('line', line => messages.push(JSON.parse(line)));
  let lastId = 0;
  const call = async (method, params) => {
    const id = ++lastId;
    child.stdin.write(`${JSON.stringify({ id, method, params })}\n`);
    const { result, error } = await until(() => messages.find(message => message.id === id && !message.method));
    if (error) throw new Error(error.message);
    return result;
  };
  const turn = async (threadId, text) => {
    const { id } = (await call('turn/start', { threadId, input: [{ type: 'text', text }] })).turn;
    await until(() => messages.some(({ method, params }) => method === 'turn/completed' && params.turn.id === id));
  };
  try {
    await call('initialize', { clientInfo: { name: 'test', version: '1' }, capabilities: { experimentalApi: true } });
    return await use({ call, turn });
  } finally {
    child.stdin.end();
    await once(child, 'close');
  }
}
