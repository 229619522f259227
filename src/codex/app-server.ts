import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { createInterface } from 'node:readline';
import { stripVTControlCharacters } from 'node:util';
import { CodexrError } from '../base/errors.js';
import { VERSION } from '../base/version.js';
import type { Codex } from './locate.js';

const ANSWER_TIMEOUT_MS = 60_000;
const STDERR_KEPT = 8000;

interface Message {
  id?: number;
  method?: string;
  params?: { threadId?: string };
  result?: unknown;
  error?: { message: string };
}

/**
 * A `codex app-server` beside the TUI, spoken to in JSON lines. It ends when its input closes, so it cannot outlive
 * us.
 */
export class AppServer {
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly waiting = new Set<(outcome: Message | CodexrError) => void>();
  private readonly ready: Promise<unknown>;
  private lastId = 0;
  private stderr = '';
  private failure: CodexrError | undefined;

  constructor(
    codex: Codex,
    flags: string[],
    private readonly timeoutMs = ANSWER_TIMEOUT_MS,
  ) {
    this.child = spawn(codex.program, [...codex.args, ...flags, 'app-server'], {
      env: codex.env,
      detached: process.platform !== 'win32',
      windowsHide: true,
    });
    this.child.stderr.on(
      'data',
      (bytes: Buffer) => (this.stderr = (this.stderr + bytes.toString()).slice(-STDERR_KEPT)),
    );
    // A broken pipe says only that it ended; the close event says why.
    this.child.stdin.on('error', () => this.child.kill());
    this.child.on('error', error => this.fail(error.message));
    this.child.on('close', code => this.fail(causeIn(this.stderr) ?? `it exited with code ${code}`));
    createInterface({ input: this.child.stdout }).on(
      'line',
      line => line.startsWith('{') && this.deliver(JSON.parse(line) as Message),
    );
    const hello = { clientInfo: { name: 'codexr', version: VERSION }, capabilities: { experimentalApi: true } };
    this.ready = this.request('initialize', hello).then(
      () => this.send({ method: 'initialized' }),
      (error: Error) => this.fail(error.message),
    );
  }

  get alive(): boolean {
    return this.failure === undefined;
  }

  async call<Result>(method: string, params: object): Promise<Result> {
    await this.ready;
    return this.request(method, params) as Promise<Result>;
  }

  /** Lets go of a thread, and waits until its writer lock is free for another process. */
  async release(threadId: string): Promise<void> {
    const closed = this.expect(
      'thread/unsubscribe',
      ({ method, params }) => method === 'thread/closed' && params?.threadId === threadId,
    );
    await Promise.all([closed, this.call('thread/unsubscribe', { threadId })]);
  }

  close(): void {
    this.child.stdin.end();
    this.child.kill();
  }

  private async request(method: string, params: object): Promise<unknown> {
    const id = ++this.lastId;
    const answer = this.expect(method, message => message.id === id && message.method === undefined);
    this.send({ id, method, params });
    const { result, error } = await answer;
    if (error) throw new CodexrError('codex-failed', `Codex refused ${method}: ${error.message}`);
    return result;
  }

  private expect(what: string, matches: (message: Message) => boolean): Promise<Message> {
    return new Promise((resolve, reject) => {
      if (this.failure) return reject(this.failure);
      const waiter = (outcome: Message | CodexrError): void => {
        if (!(outcome instanceof CodexrError) && !matches(outcome)) return;
        clearTimeout(timer);
        this.waiting.delete(waiter);
        if (outcome instanceof CodexrError) reject(outcome);
        else resolve(outcome);
      };
      const timer = setTimeout(
        () => waiter(new CodexrError('codex-failed', `Codex did not answer ${what}`)),
        this.timeoutMs,
      );
      this.waiting.add(waiter);
    });
  }

  private send(message: object): void {
    this.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  private deliver(outcome: Message | CodexrError): void {
    for (const waiter of [...this.waiting]) waiter(outcome);
  }

  private fail(reason: string): void {
    this.failure ??= new CodexrError('codex-failed', `Codex's app-server is unavailable: ${reason}`, {
      hint: '/rewind --code needs none. Run `codexr snapshots doctor` for more.',
    });
    this.deliver(this.failure);
  }
}

/** What a process that has failed gave as the cause. Warnings come before it, and advice after it. */
export function causeIn(output: string): string | undefined {
  const lines = stripVTControlCharacters(output)
    .split('\n')
    .map(line => line.trim())
    .filter(Boolean);
  const serious = lines.filter(line => !/^(\S+\s+)?warn(ing)?\b/i.test(line));
  return serious.findLast(line => /^error\b|panicked at/i.test(line)) ?? serious.at(-1);
}
