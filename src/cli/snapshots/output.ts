import { isatty } from 'node:tty';
import { CodexrError, hasErrno } from '../../base/errors.js';
import { formatProgress } from '../../session/wording.js';
import { toBytes, toNative, toText, type BytePath } from '../../base/paths.js';
import type { Progress } from '../../base/progress.js';
import { notify } from '../report.js';
import { paint, printable, type Line } from '../../terminal/text.js';
import { throttle } from '../../base/throttle.js';

/** A command's result, as text for people or as JSON Lines. */
export class Output {
  private progressShown = false;

  private readonly drawProgress: Progress = throttle((...args) => {
    process.stderr.write(`\r\x1b[K${printable(formatProgress(...args))}`);
    this.progressShown = true;
  });
  private hasTerminal: boolean | undefined;
  private lastWait = '';

  /** Without a terminal, only what a command waits for is said. */
  readonly progress: Progress = (task, done, total) => {
    if ((this.hasTerminal ??= isatty(2))) return this.drawProgress(task, done, total);
    if (task.startsWith('Waiting') && task !== this.lastWait) notify(`${(this.lastWait = task)}.`);
  };

  constructor(readonly json: boolean) {
    process.stdout.on('error', error => {
      // As in `codexr snapshots diff | head`. The command goes on: it may be a restore.
      if (!hasErrno(error, 'EPIPE', 'ERR_STREAM_DESTROYED')) throw error;
    });
  }

  /** One result in both forms. */
  emit(record: object | undefined, ...lines: Line[]): void {
    if (!this.json) this.write(lines.map(line => `${paint(line, process.stdout.isTTY === true)}\n`).join(''));
    else if (record)
      this.write(
        `${JSON.stringify(record).replace(/[\x7f-\x9f]/g, control => `\\u00${control.charCodeAt(0).toString(16)}`)}\n`,
      );
  }

  write(bytes: string | Buffer): void {
    this.clearProgress();
    process.stdout.write(bytes);
  }

  clearProgress(): void {
    if (this.progressShown) process.stderr.write('\r\x1b[K');
    this.progressShown = false;
  }

  /** Refuses at once where nobody could answer. */
  requireAnswerable(action: string, yes: boolean | undefined): void {
    if (yes || (process.stdin.isTTY && process.stdout.isTTY)) return;
    throw new CodexrError('usage', `Without a terminal to ask in, ${action} needs --yes`);
  }

  /** Waits until a slow reader, such as a pager, has taken what was written. */
  async drained(): Promise<void> {
    if (process.stdout.writableNeedDrain) await new Promise(resolve => process.stdout.write('', resolve));
  }

  async confirm(question: string): Promise<boolean> {
    return /^y(es)?$/i.test(await this.ask(`${question} [y/N]`));
  }

  async ask(question: string): Promise<string> {
    this.clearProgress();
    const { createInterface } = await import('node:readline/promises');
    const reader = createInterface({ input: process.stdin, output: process.stderr });
    const closed = new Promise<string>(resolve => reader.once('close', () => resolve('')));
    const answer = await Promise.race([reader.question(`${paint([question])} `), closed]);
    reader.close();
    return answer.trim();
  }
}

/** JSON holds only Unicode, so a name that is not UTF-8 also comes as its bytes. */
export function pathFields(path: BytePath): { path: string; pathBase64?: string } {
  return {
    path: toNative(path),
    pathBase64: toBytes(toText(path)) === path ? undefined : Buffer.from(path, 'latin1').toString('base64'),
  };
}
