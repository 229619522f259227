import type { IBufferCell } from '@xterm/headless';
import type { Terminal } from './terminal.js';

const [CELL_WIDTH, CELL_HEIGHT, MARGIN] = [8.4, 19, 12];

export const THEMES = {
  dark: {
    paper: '#16181d',
    ink: '#dcdfe4',
    palette: ['#282c34', '#e06c75', '#98c379', '#e5c07b', '#61afef', '#c678dd', '#56b6c2', '#dcdfe4'],
  },
  light: {
    paper: '#ffffff',
    ink: '#24292f',
    palette: ['#24292f', '#cf222e', '#116329', '#7d4e00', '#0969da', '#8250df', '#1b7c83', '#6e7781'],
  },
};
type Theme = (typeof THEMES)['dark'];

const escapeXml = (text: string): string => text.replace(/[&<>]/g, character => `&#${character.charCodeAt(0)};`);

/** The terminal's screen from row `top` down, as SVG. */
export function pictureOf({ emulator }: Pick<Terminal, 'emulator'>, top: number, theme: Theme = THEMES.dark): string {
  const buffer = emulator.buffer.active;
  const shapes: string[] = [];
  for (let y = top; y < emulator.rows; y++) {
    const runs: { style: string; fill?: string; xs: string[]; text: string }[] = [];
    for (let x = 0; x < emulator.cols; x++) {
      const cell = buffer.getLine(buffer.baseY + y)!.getCell(x)!;
      const style = styleOf(cell, theme);
      const fill = cell.isInverse() ? inkOf(cell, theme) : undefined;
      if (runs.at(-1)?.style !== style || runs.at(-1)?.fill !== fill) runs.push({ style, fill, xs: [], text: '' });
      if (!cell.isInverse() && !cell.getChars().trim()) continue;
      runs.at(-1)!.xs.push((MARGIN + x * CELL_WIDTH).toFixed(1));
      runs.at(-1)!.text += cell.getChars() || ' ';
    }
    const rowTop = MARGIN + (y - top) * CELL_HEIGHT;
    for (const { style, fill, xs, text } of runs.filter(run => run.text)) {
      if (fill)
        shapes.push(
          `<rect x="${xs[0]}" y="${rowTop}" width="${(xs.length * CELL_WIDTH).toFixed(1)}" height="${CELL_HEIGHT}" fill="${fill}"/>`,
        );
      const characters = [...text].map((character, i) =>
        character === ' ' ? '' : `<tspan x="${xs[i]}">${escapeXml(character)}</tspan>`,
      );
      shapes.push(`<text y="${rowTop + 14}" ${style}>${characters.join('')}</text>`);
    }
  }
  const size = `width="${Math.ceil(emulator.cols * CELL_WIDTH + 2 * MARGIN)}" height="${(emulator.rows - top) * CELL_HEIGHT + 2 * MARGIN}"`;
  const font = 'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14"';
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${font}>\n<rect ${size} rx="8" fill="${theme.paper}"/>\n${shapes.join('\n')}\n</svg>\n`;
}

const inkOf = (cell: IBufferCell, { ink, palette }: Theme): string =>
  (cell.isFgPalette() && palette[cell.getFgColor()]) || ink;

function styleOf(cell: IBufferCell, theme: Theme): string {
  const colour = cell.isInverse() ? theme.paper : inkOf(cell, theme);
  return `fill="${colour}"${cell.isBold() ? ' font-weight="bold"' : ''}${cell.isDim() ? ' opacity="0.6"' : ''}`;
}
