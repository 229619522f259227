import { createRequire } from 'node:module';
import type * as Unicode11 from '@xterm/addon-unicode11';
import type * as Xterm from '@xterm/headless';
import type { Size } from './pty.js';

const require = createRequire(import.meta.url);

const [CURSOR_VISIBLE, ALTERNATE_SCREEN, BRACKETED_PASTE, SYNCHRONIZED] = [25, 1049, 2004, 2026];
// Mouse, focus and paste reports, and whatever else would confuse the shell if a dying program left it on.
const MODES_TO_RESET = [SYNCHRONIZED, 1, 1000, 1002, 1003, 1004, 1006, 1007, 1015, BRACKETED_PASTE, 2031, 9001];

// The cursor shapes that are a vertical bar.
const BAR_SHAPES = [5, 6];

export interface Cell {
  /** A space if blank, and empty in the second column of a wide character. */
  char: string;
  bold: boolean;
  dim: boolean;
  italic: boolean;
  inverse: boolean;
}

export interface Screen {
  rows: string[];
  /** `bar` tells when the program gave the cursor the shape of a bar. */
  cursor: { x: number; y: number; visible: boolean; bar: 'now' | 'earlier' | 'never' };
  cells(y: number): Cell[];
}

/** A model of what the program has drawn. It answers no query: that is for the real terminal alone. */
export class Mirror {
  private readonly terminal: Xterm.Terminal;
  private readonly modes = new Set([CURSOR_VISIBLE]);
  /** Kitty keyboard modes pushed on the main and on the alternate screen. */
  private readonly keyboardDepth = [0, 0];
  private bar: Screen['cursor']['bar'] = 'never';
  private unparsed = 0;
  private cached: Screen | undefined;

  constructor({ columns, rows }: Size) {
    const { Terminal } = require('@xterm/headless') as typeof Xterm;
    const { Unicode11Addon } = require('@xterm/addon-unicode11') as typeof Unicode11;
    this.terminal = new Terminal({ cols: columns, rows, scrollback: 0, allowProposedApi: true, logLevel: 'off' });
    this.terminal.loadAddon(new Unicode11Addon());
    this.terminal.unicode.activeVersion = '11';
    this.observe('?', 'h', modes => modes.forEach(mode => this.modes.add(mode)));
    this.observe('?', 'l', modes => modes.forEach(mode => this.modes.delete(mode)));
    this.observe('>', 'u', () => this.pushKeyboard(1));
    this.observe('<', 'u', ([count]) => this.pushKeyboard(-(count || 1)));
    this.terminal.parser.registerCsiHandler({ intermediates: ' ', final: 'q' }, ([shape]) => {
      if (BAR_SHAPES.includes(Number(shape))) this.bar = 'now';
      else if (this.bar === 'now') this.bar = 'earlier';
      return false;
    });
  }

  /** All output is parsed, and it ends between two frames. */
  get settled(): boolean {
    return this.unparsed === 0 && !this.modes.has(SYNCHRONIZED);
  }

  get alternate(): boolean {
    return this.modes.has(ALTERNATE_SCREEN);
  }

  get size(): Size {
    return { columns: this.terminal.cols, rows: this.terminal.rows };
  }

  get screen(): Screen {
    const buffer = this.terminal.buffer.active;
    const cells: Cell[][] = [];
    return (this.cached ??= {
      // After a narrowing, the alternate screen keeps its old cells beyond the edge.
      rows: Array.from(
        { length: this.terminal.rows },
        (_, y) =>
          buffer
            .getLine(buffer.baseY + y)
            ?.translateToString(false, 0, this.terminal.cols)
            .trimEnd() ?? '',
      ),
      cursor: { x: buffer.cursorX, y: buffer.cursorY, visible: this.modes.has(CURSOR_VISIBLE), bar: this.bar },
      cells: y => (cells[y] ??= this.readRow(y)),
    });
  }

  write(bytes: Buffer, parsed: () => void): void {
    this.unparsed++;
    this.terminal.write(bytes, () => {
      this.unparsed--;
      this.cached = undefined;
      parsed();
    });
  }

  resize({ columns, rows }: Size): void {
    this.terminal.resize(columns, rows);
    this.cached = undefined;
  }

  /** The bytes that draw a row as it stands. */
  paintRow(y: number): string {
    let current = '';
    const painted = this.mapCells(y, cell => {
      if (cell.getWidth() === 0) return '';
      const style = styleOf(cell);
      const change = style === current ? '' : `\x1b[0${style}m`;
      current = style;
      return change + (cell.getChars() || ' ');
    }).join('');
    return `${current ? painted : painted.trimEnd()}\x1b[0m`;
  }

  /** The bytes that undo every mode still on. */
  resetSequence(): string {
    const pop = (depth = 0): string => (depth > 0 ? `\x1b[<${depth}u` : '');
    const modes = MODES_TO_RESET.filter(mode => this.modes.has(mode))
      .map(mode => `\x1b[?${mode}l`)
      .join('');
    const screen = this.alternate ? `${pop(this.keyboardDepth[1])}\x1b[?${ALTERNATE_SCREEN}l` : '';
    const reset = modes + screen + pop(this.keyboardDepth[0]) + (this.modes.has(CURSOR_VISIBLE) ? '' : '\x1b[?25h');
    // On the main screen the cursor may be in the middle of what was drawn, where the shell would write over it.
    const below = this.alternate ? '' : `\x1b[${this.screen.rows.findLastIndex(Boolean) + 1}H\r\n`;
    return reset && `${reset}\x1b[>4m\x1b[0m\x1b[0 q${this.modes.has(BRACKETED_PASTE) ? below : ''}`;
  }

  private readRow(y: number): Cell[] {
    return this.mapCells(y, cell => ({
      char: cell.getWidth() > 0 ? cell.getChars() || ' ' : '',
      bold: cell.isBold() !== 0,
      dim: cell.isDim() !== 0,
      italic: cell.isItalic() !== 0,
      inverse: cell.isInverse() !== 0,
    }));
  }

  private mapCells<T>(y: number, read: (cell: Xterm.IBufferCell) => T): T[] {
    const buffer = this.terminal.buffer.active;
    const [line, cell] = [buffer.getLine(buffer.baseY + y), buffer.getNullCell()];
    const results: T[] = [];
    for (let x = 0; x < this.terminal.cols && line?.getCell(x, cell); x++) results.push(read(cell));
    return results;
  }

  private pushKeyboard(count: number): void {
    const screen = Number(this.alternate);
    this.keyboardDepth[screen] = Math.max(0, this.keyboardDepth[screen]! + count);
  }

  private observe(prefix: string, final: string, observer: (parameters: number[]) => void): void {
    this.terminal.parser.registerCsiHandler({ prefix, final }, parameters => {
      observer(parameters.flat());
      return false;
    });
  }
}

function styleOf(cell: Xterm.IBufferCell): string {
  const flags = [
    [1, cell.isBold()],
    [2, cell.isDim()],
    [3, cell.isItalic()],
    [4, cell.isUnderline()],
    [7, cell.isInverse()],
    [9, cell.isStrikethrough()],
  ];
  const colour = (layer: number, isRgb: boolean, isPalette: boolean, value: number): string => {
    if (isRgb) return `;${layer};2;${value >> 16};${(value >> 8) & 255};${value & 255}`;
    return isPalette ? `;${layer};5;${value}` : '';
  };
  return (
    flags.map(([code, on]) => (on ? `;${code}` : '')).join('') +
    colour(38, cell.isFgRGB(), cell.isFgPalette(), cell.getFgColor()) +
    colour(48, cell.isBgRGB(), cell.isBgPalette(), cell.getBgColor())
  );
}
