import type { Key } from '../../terminal/keys.js';
import { strokeOf } from '../../terminal/strokes.js';

// As long as Codex waits for a chord's second stroke.
const PATIENCE_MS = 1000;

/**
 * Joins the two strokes of a chord into one key. The first is held back: Codex would not wait for the second while a
 * snapshot is taken, and would take a key of ours for it.
 */
export class Chords {
  private first: { key: Key; stroke: string; timer: NodeJS.Timeout } | undefined;

  constructor(private readonly send: (key: Key) => void) {}

  /** The key and what it presses, or undefined while it may begin one of `bindings`. */
  join(key: Key, bindings: string[]): { key: Key; pressed: string } | undefined {
    const stroke = key.name === 'paste' ? '' : (strokeOf(key.bytes) ?? '');
    const { first } = this;
    if (first && bindings.includes(`${first.stroke} ${stroke}`)) {
      this.forget();
      return { key: { name: 'other', bytes: first.key.bytes + key.bytes }, pressed: `${first.stroke} ${stroke}` };
    }
    this.release();
    if (first || key.name === 'text' || !bindings.some(binding => binding.startsWith(`${stroke} `)))
      return { key, pressed: stroke };
    this.first = { key, stroke, timer: setTimeout(() => this.release(), PATIENCE_MS).unref() };
    return undefined;
  }

  private release(): void {
    if (this.first) this.send(this.first.key);
    this.forget();
  }

  private forget(): void {
    clearTimeout(this.first?.timer);
    this.first = undefined;
  }
}
