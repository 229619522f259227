import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { codexBin, codexrBin, makeScratch, writeOfflineHome } from './codex-home.js';
import { ScriptedModel, type Script, type Step } from './scripted-model.js';
import { Terminal, type TerminalOptions } from './terminal.js';

export interface WorldOptions {
  config?: Parameters<typeof writeOfflineHome>[3];
  script?: Script;
  home?: string;
  workspace?: string;
}

/** A scratch workspace and CODEX_HOME with a scripted model, in which the real codexr and Codex run. */
export class World {
  /** What the model does for a prompt. A prompt `run X` that is not listed runs the shell command X. */
  readonly steps = new Map<string, Step[]>();
  readonly home: string;
  readonly workspace: string;
  readonly env: NodeJS.ProcessEnv;
  model!: ScriptedModel;
  private readonly terminals: Terminal[] = [];
  private readonly scratch = [makeScratch('home'), fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'work-')))] as const;

  private constructor({ home, workspace }: WorldOptions) {
    this.home = home ?? this.scratch[0];
    this.workspace = workspace ?? join(this.scratch[1], 'project');
    fs.mkdirSync(this.workspace, { recursive: true });
    const { PATH, LANG = 'C.UTF-8' } = process.env;
    this.env = {
      PATH,
      LANG,
      TERM: 'xterm-256color',
      HOME: join(this.scratch[1], 'user'),
      CODEX_HOME: this.home,
      CODEXR_CODEX_BIN: codexBin,
    };
    fs.mkdirSync(this.env.HOME!);
  }

  static async create(options: WorldOptions = {}): Promise<World> {
    const world = new World(options);
    const byPrompt: Script = prompt =>
      world.steps.get(prompt) ?? (prompt.startsWith('run ') ? [{ shell: prompt.slice(4) }] : []);
    world.model = await ScriptedModel.start(options.script ?? byPrompt);
    world.configure(options.config);
    return world;
  }

  configure(config: WorldOptions['config'], trusted: string[] = []): void {
    writeOfflineHome(this.home, this.model.url, [this.workspace, fs.realpathSync(this.workspace), ...trusted], config);
  }

  open(program: string, args: string[], options: Partial<TerminalOptions> = {}): Terminal {
    const terminal = new Terminal(program, args, {
      cwd: this.workspace,
      ...options,
      env: { ...this.env, ...options.env },
    });
    this.terminals.push(terminal);
    return terminal;
  }

  /** Resolves once the composer can be used. */
  async launch(
    args: string[] = [],
    { program = codexrBin, ...options }: Partial<TerminalOptions> & { program?: string } = {},
  ): Promise<Terminal> {
    const terminal = this.open(program, args, options);
    await terminal.until(() => isUsable(terminal));
    return terminal;
  }

  async run(
    args: string[],
    { program = codexrBin, cwd = this.workspace, env = {} } = {},
  ): Promise<{ code: number | null; stdout: string; stderr: string }> {
    const child = spawn(program, args, { cwd, env: { ...this.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    return { code: child.exitCode, stdout, stderr };
  }

  /** The folders of the projects' stores. */
  projects(): string[] {
    const top = join(this.home, 'file_snapshots/codexr/projects');
    return fs.existsSync(top) ? fs.readdirSync(top).map(name => join(top, name)) : [];
  }

  /** How many snapshots of this kind have been written. */
  recorded(kind: 'step' | 'pause' | 'end'): number {
    const logs = this.projects().map(project => join(project, 'log'));
    return occurrences(logs, new RegExp(`"kind":"${kind}"`, 'g'));
  }

  rollouts(folder: 'sessions' | 'archived_sessions' = 'sessions'): string[] {
    const top = join(this.home, folder);
    const names = fs.existsSync(top) ? fs.readdirSync(top, { recursive: true, encoding: 'utf8' }) : [];
    return names
      .filter(name => name.endsWith('.jsonl'))
      .map(name => join(top, name))
      .sort();
  }

  /**
   * Sends a prompt, and waits until its turn is over and, unless `snapshots` is false, until codexr has recorded
   * that.
   */
  async turn(terminal: Terminal, prompt: string, { snapshots = true } = {}): Promise<void> {
    const over = this.nextTurnEnd(terminal, { snapshots });
    await terminal.enter(prompt);
    await over;
  }

  async nextTurnEnd(terminal: Terminal, { snapshots = true } = {}): Promise<void> {
    const ends = (): number =>
      snapshots ? this.recorded('end') : occurrences(this.rollouts(), /"type":"(task_complete|turn_aborted)"/g);
    const before = ends();
    await terminal.until(
      () =>
        ends() > before &&
        terminal.draft !== undefined &&
        !/esc to interrupt/.test(terminal.text) &&
        !/[⠀-⣿]/.test(terminal.title),
    );
  }

  async close(): Promise<void> {
    await Promise.all(this.terminals.map(terminal => terminal.close()));
    this.model.close();
    for (const folder of this.scratch) fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** Codex draws its composer before it can take a prompt. Its title comes once it can. */
export const isUsable = (terminal: Terminal): boolean =>
  terminal.draft !== undefined && terminal.title !== '' && !/\bloading\b/.test(terminal.text);

function occurrences(files: string[], pattern: RegExp): number {
  return files
    .filter(file => fs.existsSync(file))
    .reduce((sum, file) => sum + (fs.readFileSync(file, 'latin1').match(pattern)?.length ?? 0), 0);
}
