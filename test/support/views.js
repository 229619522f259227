import { setImmediate as tick } from 'node:timers/promises';
import { expect } from 'vitest';
import { KeyDecoder } from '../../src/terminal/keys.js';
import { clip } from '../../src/terminal/layout.js';
import { paint, styleOf, textOf } from '../../src/terminal/text.js';

export const KEYS = {
  up: '\x1b[A',
  down: '\x1b[B',
  right: '\x1b[C',
  end: '\x1b[F',
  enter: '\r',
  escape: '\x1b[27u',
};

/** A panel without a terminal. Every frame is checked to fit the screen. */
export async function open(factory, size = { columns: 80, rows: 24 }) {
  let frames = 0;
  const view = {
    results: [],
    lines: [],
    get rows() {
      return view.lines.map(line => paint(clip(line, size.columns), false));
    },
    get text() {
      return view.rows.join(' ').replace(/\s+/g, ' ');
    },
    styled: style =>
      view.lines
        .flat()
        .filter(span => styleOf(span) === style)
        .map(textOf),
    /** Resolves once nothing more is loading. */
    async press(...keys) {
      for (const key of new KeyDecoder().push(Buffer.from(keys.join('')))) {
        panel.press(key);
        redraw();
      }
      for (let seen; seen !== frames; await tick()) seen = frames;
    },
  };
  const redraw = () => {
    frames++;
    view.lines = panel.render(size);
    expect(view.lines.length).toBeLessThanOrEqual(size.rows);
  };
  const panel = factory({ redraw, finish: result => view.results.push(result) });
  redraw();
  await view.press();
  return view;
}

/** Each file has a `name`, and its `hunks` or whatever else a source says of it. `asked` lists what was loaded. */
export function diffSource(files, more = {}) {
  const asked = { diffs: [], counts: [] };
  const listed = files.map(file => ({ path: file.name, change: 'changed', hunks: [], ...file }));
  return {
    asked,
    title: 'What it changed',
    explain: error => error.message,
    files: async () => listed,
    async counts(visible) {
      asked.counts.push(...visible.map(file => file.name));
      return visible.map(file => file.counts);
    },
    async diff({ name, hunks, notes, error }) {
      asked.diffs.push(name);
      if (error) throw new Error(error);
      return { hunks, notes };
    },
    ...more,
  };
}

export const hunk = (start, lines) => ({ oldStart: start, newStart: start, lines });
