import type { Key } from './keys.js';
import type { Size } from './pty.js';
import type { Line } from './text.js';

export interface Panel {
  render(size: Size): Line[];
  press(key: Key): void;
}

export interface PanelHost<Result> {
  /** Undefined cancels. */
  finish(result: Result | undefined): void;
  /** For changes that no key caused. */
  redraw(): void;
}

export type PanelFactory<Result> = (host: PanelHost<Result>) => Panel;

export const isCancel = ({ name }: Key): boolean => name === 'escape' || name === 'ctrl-c';

/** Where a key moves a selection among `count`, or undefined if it is no such key. */
export function moved(key: Key, at: number, count: number, page: number): number | undefined {
  const steps: Record<string, number> = {
    up: -1,
    down: 1,
    k: -1,
    j: 1,
    'page-up': -page,
    'page-down': page,
    home: -count,
    end: count,
  };
  const step = steps[key.text ?? key.name];
  return step === undefined ? undefined : Math.max(0, Math.min(count - 1, at + step));
}
