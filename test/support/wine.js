import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { join, relative } from 'node:path';
import { onTestFinished } from 'vitest';
import { writeOfflineHome } from '../../scripts/offline/codex-home.ts';
import { ScriptedModel } from '../../scripts/offline/scripted-model.ts';
import { filesIn } from './files.js';
import { jsonLines } from './world.js';

export const DRIVE = join(process.env.WINEPREFIX, 'drive_c');
export const PACKAGE = 'C:\\app\\lib\\node_modules\\codexr';
export const toWindows = path => `C:\\${relative(DRIVE, path).replaceAll('/', '\\')}`;

/** A workspace and a CODEX_HOME on Wine's drive C, whose paths hold what cmd and PowerShell read as syntax. */
export function windowsWorld() {
  const top = fs.mkdtempSync(join(DRIVE, 'a $b & é-'));
  const [home, files] = [join(top, 'home'), filesIn(join(top, 'project'))];
  for (const folder of [home, files.root]) fs.mkdirSync(folder);
  onTestFinished(() => fs.rmSync(top, { recursive: true, force: true }));

  /** The output goes to files, because the Windows Node cannot write to a Unix pipe. */
  function start(args, { env = {}, cwd = files.root } = {}) {
    const paths = ['out', 'err'].map(name => join(top, `${randomUUID()}.${name}`));
    const fds = paths.map(path => fs.openSync(path, 'w'));
    const own = { LC_ALL: 'C.UTF-8', CODEX_HOME: toWindows(home), CODEXR_CODEX_BIN: undefined, SHELL: undefined };
    const child = spawn('wine', ['C:\\node\\node.exe', ...args], {
      cwd,
      env: { ...process.env, ...own, ...env },
      stdio: ['ignore', ...fds],
    });
    fds.forEach(fd => fs.closeSync(fd));
    onTestFinished(() => child.kill('SIGKILL'));
    const output = () => ({ stdout: fs.readFileSync(paths[0], 'utf8'), stderr: fs.readFileSync(paths[1], 'utf8') });
    return { child, output, ended: once(child, 'exit').then(([code]) => ({ code, ...output() })) };
  }

  const codexr = (args, options) => start([`${PACKAGE}\\bin\\codexr.js`, ...args], options).ended;

  async function snapshots(...args) {
    const result = await codexr(['snapshots', ...args]);
    if (result.code !== 0) throw new Error(`snapshots ${args.join(' ')}: ${result.stderr}${result.stdout}`);
    return args.includes('--json') ? jsonLines(result.stdout) : result.stdout;
  }

  /** One turn, in which the model runs `commands`. It calls the tool directly: code mode crashes on Wine 8. */
  async function exec(commands, options) {
    const steps = commands.map(step => (step.call ? step : { call: 'exec_command', args: { cmd: step } }));
    const model = await ScriptedModel.start(() => steps);
    onTestFinished(() => model.close());
    writeOfflineHome(home, model.url, [toWindows(files.root)], { model: 'gpt-5.5' });
    fs.writeFileSync(join(home, 'installation_id'), randomUUID());
    return { ...(await codexr(['exec', '--skip-git-repo-check', 'go'], options)), model };
  }

  return { top: filesIn(top), home, files, start, codexr, snapshots, exec };
}
