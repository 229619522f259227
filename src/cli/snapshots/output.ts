import { StringDecoder } from 'node:string_decoder';
import { CodexrError, hasErrno } from '../../base/errors.js';
import { formatProgress } from '../../session/wording.js';
import { toBytes, toNative, toText, type BytePath } from '../../base/paths.js';
import type { Progress } from '../../base/progress.js';
import { notify } from '../report.js';
import { paint, printable, textOf, type Line } from '../../terminal/text.js';
import { throttle } from '../../base/throttle.js';

const BATCH_BYTES = 64 * 1024;

/** A command's result, as text for people or as JSON Lines. It goes out in batches, and before anything waits. */
export class Output {
  /** Unlimited where the output is no terminal. */
  readonly columns = (process.stdout.isTTY && process.stdout.columns) || Infinity;
  private progressShown = false;
  /** One character a byte. */
  private batch = '';
  private flushing: NodeJS.Immediate | undefined;

  private readonly drawProgress: Progress = throttle((...args) => {
    this.flush();
    process.stderr.write(`\r\x1b[K${printable(formatProgress(...args))}`);
    this.progressShown = true;
  });
  private hasTerminal: boolean | undefined;
  private lastWait = '';

  /** Without a terminal, only what a command waits for is said. */
  readonly progress: Progress = (task, done, total) => {
    if ((this.hasTerminal ??= process.stderr.isTTY)) return this.drawProgress(task, done, total);
    if (task.startsWith('Waiting') && task !== this.lastWait) this.notify(`${(this.lastWait = task)}.`);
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
    else if (record) this.write(`${toJson(record)}\n`);
  }

  /** A JSON record whose last field holds these lines of bytes. They can be megabytes, so no copy is made of all. */
  emitWithLines(record: object, field: string, lines: string[]): void {
    const decoder = new StringDecoder();
    this.write(toJson({ ...record, [field]: '' }).slice(0, -2));
    for (const line of lines)
      for (let at = 0; at <= line.length; at += BATCH_BYTES) {
        const piece = line.slice(at, at + BATCH_BYTES) + (at + BATCH_BYTES > line.length ? '\n' : '');
        this.write(toJson(decoder.write(Buffer.from(piece, 'latin1'))).slice(1, -1));
      }
    this.write('"}\n');
  }

  /** A line of a file after a margin. A pipe gets its bytes as they are. */
  emitText(margin: Line, bytes: string): void {
    if (process.stdout.isTTY)
      this.emit(undefined, [...margin, toText(bytes).replace(/\r$/, '').replaceAll('\t', '    ')]);
    else this.writeBytes(toBytes(paint(margin, false)), bytes, '\n');
  }

  /** Cut to the terminal's width. Measuring text is slow to load, and ASCII that fits needs none. */
  async fitted(lines: Line[]): Promise<Line[]> {
    const fits = (line: Line): boolean => {
      const text = line.map(textOf).join('');
      return text.length <= this.columns && /^[ -~]*$/.test(text);
    };
    if (this.columns === Infinity || lines.every(fits)) return lines;
    const { clip } = await import('../../terminal/layout.js');
    return lines.map(line => (fits(line) ? line : clip(line, this.columns)));
  }

  notify(message: string): void {
    this.flush();
    this.clearProgress();
    notify(message);
  }

  /** Each has one character a byte. */
  writeBytes(...parts: string[]): void {
    for (const part of parts) this.batch += part;
    if (this.batch.length >= BATCH_BYTES) this.flush();
    else this.flushing ??= setImmediate(() => this.flush());
  }

  flush(): void {
    clearImmediate(this.flushing);
    this.flushing = undefined;
    if (this.batch === '') return;
    this.clearProgress();
    process.stdout.write(this.batch, 'latin1');
    this.batch = '';
  }

  private write(text: string): void {
    this.writeBytes(toBytes(text));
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

  get isBehind(): boolean {
    return process.stdout.writableNeedDrain;
  }

  /** Waits until a slow reader, such as a pager, has taken what was written. */
  async drained(): Promise<void> {
    if (this.isBehind) await new Promise(resolve => process.stdout.write('', resolve));
  }

  async confirm(question: string): Promise<boolean> {
    return /^y(es)?$/i.test(await this.ask(`${question} [y/N]`));
  }

  async ask(question: string): Promise<string> {
    this.flush();
    this.clearProgress();
    const { createInterface } = await import('node:readline/promises');
    const reader = createInterface({ input: process.stdin, output: process.stderr });
    const closed = new Promise<string>(resolve => reader.once('close', () => resolve('')));
    const answer = await Promise.race([reader.question(`${paint([question])} `), closed]);
    reader.close();
    return answer.trim();
  }
}

/** JSON lets these controls through, and a terminal would act on them. */
const toJson = (value: object | string): string =>
  JSON.stringify(value).replace(/[\x7f-\x9f]/g, control => `\\u00${control.charCodeAt(0).toString(16)}`);

/** JSON holds only Unicode, so a name that is not UTF-8 also comes as its bytes. */
export function pathFields(path: BytePath): { path: string; pathBase64?: string } {
  return {
    path: toNative(path),
    pathBase64: toBytes(toText(path)) === path ? undefined : Buffer.from(path, 'latin1').toString('base64'),
  };
}
