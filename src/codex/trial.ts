import fs from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'smol-toml';
import { CodexrError } from '../base/errors.js';
import { layoutOf } from '../base/layout.js';
import { Display } from '../terminal/display.js';
import { parseArguments } from './arguments.js';
import { loadConfig, merge, type Table } from './config.js';
import { setUpHooks, type Hooks } from './hooks.js';
import type { Launch } from './launch.js';
import { codexVersion, type Codex } from './locate.js';
import { currentRollout } from './rollout-files.js';
import { Rollout } from './rollout.js';
import { Threads } from './threads.js';
import { TitleFilter, titleItems } from './title.js';
import { TuiProcess } from './tui-process.js';
import { Tui } from './tui.js';

const PATIENCE_MS = 10_000;
const SIZE = { columns: 100, rows: 30 };

export type Check = (name: string, probe: () => Promise<string> | string) => Promise<boolean>;

export type Outcome = { name: string; found: string } | { name: string; error: unknown };

/** Tries all that codexr relies on against a real Codex TUI, in a scratch home with `settings`. No model is called. */
export async function tryCodex(codex: Codex, scratch: string, settings: Table): Promise<Outcome[]> {
  const provider = createServer((_, response) => response.writeHead(404).end());
  await new Promise<void>(resolve => provider.listen(0, '127.0.0.1', resolve));
  const launch = scratchLaunch(codex, scratch, (provider.address() as AddressInfo).port, settings);
  const hooks = await setUpHooks(launch.codex, codexVersion(codex), layoutOf(launch.home), launch.config, []);
  const child = new TuiProcess(launch, hooks.flags, () => SIZE);
  const threads = new Threads(launch.codex, launch.home);
  try {
    const display = new Display(SIZE, () => undefined);
    const tui = new Tui(child, display);
    const titles = new TitleFilter(titleItems(launch.config).addedActivity, title => (tui.title = title));
    child.listen(bytes => {
      // There is no terminal to say where the cursor is.
      if (bytes.includes('\x1b[6n')) child.write(Buffer.from('\x1b[1;1R'));
      display.show(titles.filter(bytes));
    });
    child.start();
    const outcomes: Outcome[] = [];
    const ended = child.exited.then(async (): Promise<never> => {
      await display.until(() => true, PATIENCE_MS);
      const cause = display.mirror.screen.rows.filter(Boolean).slice(0, 3).join(' ');
      throw new CodexrError('codex-failed', `Codex ended: ${cause}`);
    });
    await runChecks(launch, tui, threads, hooks, async (name, probe) => {
      const outcome = await Promise.race([probe(), ended]).then(
        found => ({ name, found }),
        (error: unknown) => ({ name, error }),
      );
      outcomes.push(outcome);
      return 'found' in outcome;
    });
    return outcomes;
  } finally {
    threads.close();
    await child.stop('SIGTERM');
    hooks.channel?.close();
    provider.close();
    fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}

async function runChecks({ home }: Launch, tui: Tui, threads: Threads, hooks: Hooks, check: Check): Promise<void> {
  const titled = await check('title', () =>
    eventually(
      () => tui.title.thread && 'names the current thread',
      'does not name the thread, so only files can be rewound',
    ),
  );
  const composed = await check('composer', () =>
    eventually(
      () => tui.composer && 'is recognised',
      'is not recognised, so /rewind works only once Codex has refused it as unknown',
    ),
  );
  if (!composed) return;
  await check('fork', async () => {
    await tui.runCommand('!echo doctor');
    const source = await eventually(async () => {
      const file = currentRollout(home, '');
      const rollout = file && (await Rollout.open(home, file.path));
      rollout?.close();
      return rollout?.transcript.turns[0]?.prompt && !rollout.transcript.running && !tui.title.working
        ? rollout
        : undefined;
    }, 'a turn was not found in the rollout, so no prompt can be picked');
    const fork = await threads.fork(source, source.transcript.turns[0]!.id);
    if (titled) await tui.switchTo(fork, source);
    if (titled) await threads.archive(source.id);
    return titled ? 'forks, resumes and archives' : 'forks';
  });
  await check('hooks', async () => {
    if (!hooks.channel) throw new CodexrError('codex-unsupported', hooks.off);
    let called = false;
    hooks.channel.listen(() => Promise.resolve({ go: !(called = true) }));
    await tui.runCommand('doctor');
    return eventually(() => called && 'are trusted, and hold a turn', 'do not run, so only Enter guards a turn');
  });
}

function scratchLaunch(codex: Codex, scratch: string, port: number, settings: Table): Launch {
  for (const name of ['home', 'work']) fs.mkdirSync(join(scratch, name), { recursive: true, mode: 0o700 });
  const [home, cwd] = [join(scratch, 'home'), fs.realpathSync(join(scratch, 'work'))];
  const config = {
    model_provider: 'none',
    model_providers: { none: { name: 'none', base_url: `http://127.0.0.1:${port}/v1`, wire_api: 'responses' } },
    check_for_update_on_startup: false,
    analytics: { enabled: false },
    features: { plugins: false, apps: false, daemon_auto_start: false },
    projects: { [cwd]: { trust_level: 'trusted' } },
  };
  fs.writeFileSync(join(home, 'config.toml'), stringify(merge(settings, config)), { mode: 0o600 });
  const env = { ...codex.env, CODEX_HOME: home, TERM: 'xterm-256color' };
  return { codex: { ...codex, env }, home, args: parseArguments([`--cd=${cwd}`]), config: loadConfig(home, []) };
}

async function eventually<T>(
  read: () => Promise<T | undefined> | T | undefined | false | '',
  failure: string,
): Promise<T> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(20)) {
    const result = await read();
    if (result) return result;
  }
  throw new CodexrError('codex-unsupported', failure);
}
