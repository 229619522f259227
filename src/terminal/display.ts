import { clip } from './layout.js';
import { Mirror, type Screen } from './mirror.js';
import type { Size } from './pty.js';
import { paint, type Line } from './text.js';

const [BEGIN_FRAME, END_FRAME] = ['\x1b[?2026h', '\x1b[?2026l'];
const moveTo = (y: number, x = 0): string => `\x1b[${y + 1};${x + 1}H`;
// With wrapping off, a character that is wider than we think cannot spill into the next row.
function drawRows(rows: [y: number, painted: string][], within?: Columns): string {
  const clear = within ? `\x1b[${within.right - within.left}X` : '\x1b[2K';
  return `\x1b[?7l${rows.map(([y, painted]) => `${moveTo(y, within?.left)}\x1b[0m${clear}${painted}`).join('')}\x1b[?7h`;
}

/** Lines laid over the program's screen while it goes on running. It is asked again after each frame. */
export type Overlay = (screen: Screen, size: Size) => { y: number; lines: Line[]; within?: Columns } | undefined;

/** The part of a row from `left` up to `right`. */
interface Columns {
  left: number;
  right: number;
}

interface Cover {
  backdrop: string[];
  /** Puts the screen back as it was when covered. */
  uncover: string;
  held: Buffer[];
}

/** The real terminal. The program's output passes through unchanged, and what we draw comes off without a trace. */
export class Display {
  readonly mirror: Mirror;
  private readonly frameListeners = new Set<() => void>();
  private overlay: Overlay | undefined;
  /** Takes the overlay off the screen. Empty while none is drawn. */
  private erase = '';
  private frameOpen = false;
  private cover: Cover | undefined;

  constructor(
    size: Size,
    private readonly out: (bytes: string | Buffer) => void,
  ) {
    this.mirror = new Mirror(size);
  }

  get covered(): boolean {
    return this.cover !== undefined;
  }

  show(bytes: Buffer): void {
    if (this.cover) this.cover.held.push(bytes);
    else if (!this.erase && !this.frameOpen) this.out(bytes);
    else {
      // The frame stays open until the overlay is back, or the overlay would flicker.
      this.out(BEGIN_FRAME + this.erase);
      this.out(Buffer.from(bytes.toString('latin1').replaceAll(END_FRAME, ''), 'latin1'));
      [this.erase, this.frameOpen] = ['', true];
    }
    this.mirror.write(bytes, () => {
      if (!this.mirror.settled) return;
      for (const listener of [...this.frameListeners]) listener();
      this.refreshOverlay();
    });
  }

  onFrame(listener: () => void): () => void {
    this.frameListeners.add(listener);
    return () => this.frameListeners.delete(listener);
  }

  /** Resolves with the first truthy result on a whole frame, or with undefined after `timeoutMs`. */
  until<T>(read: (screen: Screen) => T, timeoutMs: number): Promise<T | undefined> {
    return new Promise(resolve => {
      const finish = (result: T | undefined): void => {
        clearTimeout(timer);
        stop();
        resolve(result);
      };
      const check = (): void => {
        const result = this.mirror.settled && read(this.mirror.screen);
        if (result) finish(result);
      };
      const timer = setTimeout(() => finish(undefined), Math.max(0, timeoutMs));
      const stop = this.onFrame(check);
      check();
    });
  }

  setOverlay(overlay: Overlay | undefined): void {
    this.overlay = overlay;
    this.refreshOverlay();
  }

  refreshOverlay(): void {
    if (this.cover || !this.mirror.settled) return;
    const { size } = this.mirror;
    const { y: top = 0, lines = [], within } = this.overlay?.(this.mirror.screen, size) ?? {};
    const width = within ? within.right - within.left : size.columns;
    const rows = lines
      .slice(0, size.rows - top)
      .map((line, i): [number, string] => [top + i, paint(clip(line, width))]);
    if (rows.length === 0 && !this.erase && !this.frameOpen) return;
    const { x, y } = this.mirror.screen.cursor;
    this.out(BEGIN_FRAME + this.erase + drawRows(rows, within) + moveTo(y, x) + END_FRAME);
    this.erase = rows.length > 0 ? drawRows(rows.map(([row]) => [row, this.mirror.paintRow(row)])) + moveTo(y, x) : '';
    this.frameOpen = false;
  }

  resize(size: Size): void {
    this.out(this.erase);
    this.erase = '';
    this.mirror.resize(size);
  }

  /** Freezes the program's screen so that a panel can be drawn on it. Its output waits until `uncover`. */
  coverUp(): void {
    const { mirror } = this;
    const { cursor, rows } = mirror.screen;
    const backdrop = rows.map((_, y) => mirror.paintRow(y));
    // On the main screen lies shell history that the mirror never saw; only the terminal can keep that.
    const restore = mirror.alternate ? drawRows([...backdrop.entries()]) : '\x1b[?1049l';
    this.out(`${this.erase}${END_FRAME}${mirror.alternate ? '' : '\x1b[?1049h'}\x1b[?25l`);
    [this.erase, this.frameOpen] = ['', false];
    this.cover = {
      backdrop,
      held: [],
      uncover: restore + moveTo(cursor.y, cursor.x) + (cursor.visible ? '\x1b[?25h' : ''),
    };
  }

  /** Draws at the bottom, with the end of the transcript above. */
  drawPanel(lines: Line[], { columns, rows }: Size, transcriptRows: number): void {
    const panel = lines.slice(0, rows).map(line => paint(clip(line, columns)));
    const room = rows - panel.length;
    const transcript =
      columns === this.mirror.size.columns
        ? this.cover!.backdrop.slice(Math.max(0, transcriptRows - room), transcriptRows)
        : [];
    const screen = [...transcript, ...Array<string>(room - transcript.length).fill(''), ...panel];
    this.out(BEGIN_FRAME + drawRows([...screen.entries()]) + END_FRAME);
  }

  uncover(): void {
    const { cover } = this;
    if (!cover) return;
    this.cover = undefined;
    this.out(BEGIN_FRAME + cover.uncover + END_FRAME);
    for (const bytes of cover.held) this.out(bytes);
    this.refreshOverlay();
  }

  /** Leaves the terminal fit for a shell, however the program ended. */
  async reset(): Promise<void> {
    this.uncover();
    await new Promise<void>(resolve => this.mirror.write(Buffer.alloc(0), resolve));
    this.out(this.erase + (this.frameOpen ? END_FRAME : ''));
    [this.erase, this.frameOpen] = ['', false];
    const sequence = Buffer.from(this.mirror.resetSequence());
    this.out(sequence);
    // What the program left on the mirror must not pass for the screen of the next one.
    await new Promise<void>(resolve => this.mirror.write(Buffer.concat([sequence, Buffer.from('\x1b[2J')]), resolve));
  }
}
