import { explain } from '../base/errors.js';
import { printable } from '../terminal/text.js';

/** On stderr: stdout belongs to Codex, or to a command's result. */
export function notify(message: string): void {
  process.stderr.write(`codexr: ${printable(message)}\n`);
}

export const complain = (error: unknown): void => notify(explain(error));
