import { parseLine, stringAfter } from './rollout-lines.js';

/** The model got a tool call's output. In code mode one call is a script, which may run any number of tools. */
export interface CallReturned {
  type: 'call-returned';
  id: string;
  time: number;
  isScript: boolean;
  /** No other call is waiting for its output. */
  isLast: boolean;
  /**
   * Codex reports no end for a command that was blocked, or that the sandbox stopped at once, nor any at all in a
   * legacy thread. So a command with no end lives on only if it ran for this long. Undefined where the call was cut
   * short, and says nothing of its tools.
   */
  yieldMs?: number;
}

// How long Codex waits for a command before it hands the model a session to poll.
const [DEFAULT_YIELD_MS, SHORTEST_YIELD_MS, LONGEST_YIELD_MS] = [10_000, 250, 30_000];
// Codex's own words come first in an output, before anything that the command printed.
const OUTPUT_HEAD_BYTES = 300;
const CUT_SHORT = /^(?:Script running with cell ID|(?:Wall time[^\\]*\\n)?aborted by user)/;
const SESSION = /^(?:Chunk ID: \w+\\n)?Wall time[^\\]*\\nProcess (running|exited)/;
const BLOCKED = /blocked by PreToolUse hook/;
const STRING = String.raw`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\x60[^\x60$]*\x60`;

// A hook gives a tool's name behind its namespace, with nothing between them.
const WAITS = /^(?:clocksleep|(?:collaboration)?wait_agent|request_user_input|mcp__codex_tui__wait_threads)$/;

/** These can take hours and touch no file, so what changes meanwhile is not theirs. */
export const onlyWaits = (tool: string): boolean => WAITS.test(tool);

interface Call {
  name?: string;
  input?: string;
  arguments?: string;
}

/** The calls that have no output yet. Their lines are parsed only on demand: most are long over. */
export class OpenCalls {
  private readonly lines = new Map<string, Buffer>();

  get any(): boolean {
    return this.lines.size > 0;
  }

  open(line: Buffer): void {
    this.lines.set(stringAfter(line, '"call_id":"'), Buffer.from(line));
  }

  clear(): void {
    this.lines.clear();
  }

  close(output: Buffer, time: number): CallReturned {
    const id = stringAfter(output, '"call_id":"');
    const call = this.lines.get(id)?.toString('latin1') ?? '';
    this.lines.delete(id);
    const isScript = /"name":"(?:exec|wait)"/.test(call);
    return { type: 'call-returned', id, time, isScript, isLast: !this.any, yieldMs: yieldOf(call, headOf(output)) };
  }

  /**
   * The `workdir` of the command with this id, as written. A script does not say which of its commands is meant, so
   * it gives all that it spells out.
   */
  workdirs(id: string | undefined): string[] {
    const direct = this.lines.get(id ?? '');
    return (direct ? [direct] : [...this.lines.values()]).flatMap(line => {
      const call = parseLine<Call>(line)?.payload;
      return workdirsIn((direct ? call?.arguments : call?.name === 'exec' && call.input) || '');
    });
  }
}

function yieldOf(call: string, output: string): number | undefined {
  if (CUT_SHORT.test(output)) return undefined;
  const session = SESSION.exec(output)?.[1];
  if (session) return session === 'running' ? 0 : Infinity;
  if (BLOCKED.test(output)) return Infinity;
  const asked = [...call.matchAll(/yield_time_ms[\\"' :]*(\d*)/g)].map(([, ms]) => Number(ms));
  const commands = call.split('exec_command').length - 1;
  if (asked.length < Math.max(commands, 1)) asked.push(DEFAULT_YIELD_MS);
  const shortest = asked.reduce((a, b) => Math.min(a, b), LONGEST_YIELD_MS);
  return Math.max(shortest, SHORTEST_YIELD_MS);
}

/** Still escaped as JSON. */
function headOf(line: Buffer): string {
  const at = line.indexOf('"output":');
  return line.toString('latin1', at, at + OUTPUT_HEAD_BYTES).replace(/^"output":(?:\[\{[^}]*?"text":)?"/, '');
}

/** A literal, or a variable that the script sets to one. */
function workdirsIn(source: string): string[] {
  const uses = source.matchAll(new RegExp(String.raw`\bworkdir["']?\s*(?::\s*(?:(${STRING})|(\w+))|[,}])`, 'g'));
  const values = [...uses].map(
    ([, literal, name = 'workdir']) => literal ?? new RegExp(String.raw`\b${name}\s*=\s*(${STRING})`).exec(source)?.[1],
  );
  return values.flatMap(value => (value ? [unquote(value)] : []));
}

function unquote(literal: string): string {
  return literal
    .slice(1, -1)
    .replace(/\\(?:u([\da-f]{4})|(.))/gi, (_, code: string | undefined, plain: string) =>
      code ? String.fromCharCode(parseInt(code, 16)) : plain,
    );
}
