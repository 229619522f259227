import { basename, resolve } from 'node:path';
import { toBytePath } from '../base/paths.js';
import type { ToolCall } from '../codex/named-paths.js';
import type { Described } from './recording.js';

const LABEL_LENGTH = 200;
// By then the prompt's hook has been answered.
const PREPARE_DELAY_MS = 20;

export const labelOf = (text: string | undefined): string | undefined => text?.trim().slice(0, LABEL_LENGTH);

/** Only these can destroy a large file without naming it. */
export const needsBulk = (tool: string): boolean => tool === 'Bash' || tool.startsWith('mcp__');

/** Loads the shell's parser and has it compiled while the model thinks. A failure is met again by the first tool. */
export function prepareNaming(cwd: string): void {
  const rehearse = (): unknown => Promise.allSettled([describeTool({ tool: 'Bash', input: "rm -f 'name'", cwd })]);
  setTimeout(rehearse, PREPARE_DELAY_MS).unref();
}

/** A step's label, and the paths that its tool names when run in the call's folder or in any of `workdirs`. */
export async function describeTool(
  call: ToolCall,
  workdirs: string[] = [],
): Promise<Described & { complete: boolean }> {
  const { namedPaths } = await import('../codex/named-paths.js');
  const folders = new Set([call.cwd, ...workdirs.map(folder => resolve(call.cwd, folder))]);
  const lists = await Promise.all([...folders].map(cwd => namedPaths({ ...call, cwd })));
  const paths = [...new Set(lists.flatMap(list => list.paths))];
  return {
    label: toolLabel(call, paths),
    named: paths.length > 0 ? paths.map(toBytePath) : undefined,
    complete: lists.every(list => list.complete),
  };
}

export function toolLabel({ tool, input }: ToolCall, paths: string[] = []): string | undefined {
  if (tool === 'apply_patch') return labelOf(`edit ${paths.map(path => basename(path)).join(', ')}`);
  const { command } = (input ?? {}) as { command?: unknown };
  return labelOf(tool === 'Bash' && typeof command === 'string' ? command : tool);
}
