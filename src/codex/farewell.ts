// Codex has handed the terminal back, and has drawn nothing since.
const HANDED_BACK = /\x1b\[\?2004l(?:(?!\x1b\[\?20(?:04|26)h).)*To continue this session, run/s;
const COMMAND = /^((?:[^\n]*?\brun)?[ :]*(?:\x1b\[[\d;]*m)*)codex resume\b/gm;
// From the hand-back to the hint, with room for the token counts between them.
const MEMORY_BYTES = 1024;

/** Makes the hint that Codex prints on quitting name `codexr resume`: `codex resume` would take no snapshots. */
export class FarewellFilter {
  private recent = '';
  /** The hint's unfinished line, once the hint has begun. */
  private line: string | undefined;

  filter(bytes: Buffer): Buffer {
    let text = bytes.toString('latin1');
    let before = '';
    if (this.line === undefined) {
      const seen = this.recent + text;
      this.recent = seen.slice(-MEMORY_BYTES);
      const match = seen.includes('To continue this') && HANDED_BACK.exec(seen);
      if (!match) return bytes;
      const at = text.length - (seen.length - match.index - match[0].length);
      [before, text, this.line, this.recent] = [text.slice(0, at), text.slice(at), '', ''];
    }
    const pending = this.line + text;
    // A restarted Codex is drawing again.
    const over = pending.includes('\x1b[?');
    const end = over ? pending.length : pending.lastIndexOf('\n') + 1;
    this.line = over ? undefined : pending.slice(end);
    return Buffer.from(before + pending.slice(0, end).replace(COMMAND, '$1codexr resume'), 'latin1');
  }
}
