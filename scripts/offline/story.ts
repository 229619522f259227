import fs from 'node:fs';
import { join } from 'node:path';
import type { Script } from './scripted-model.js';

export const STORY_PROMPTS: string[] = ['write hello.py', 'add a goodbye line', 'tidy up the folder'];

/** A small project, and an agent that ends up wrecking it. */
export const story: Script = prompt => {
  if (/tidy|clean|delete/i.test(prompt))
    return [
      { shell: 'rm -r notes hello.py .env' },
      { say: 'I removed everything that looked unused. Try /changes, then /undo.' },
    ];
  if (/goodbye|add/i.test(prompt))
    return [
      { shell: `echo 'print("goodbye")' >> hello.py` },
      { say: 'Added the line. Next, type: tidy up the folder' },
    ];
  if (/hello|write/i.test(prompt))
    return [
      { patch: '*** Add File: hello.py\n+print("hello")' },
      { say: 'Wrote hello.py. Next, type: add a goodbye line' },
    ];
  return [{ say: `I am a script, and know only these prompts: ${STORY_PROMPTS.join('; ')}.` }];
};

export function writeStoryFiles(folder: string): void {
  fs.mkdirSync(join(folder, 'notes'));
  fs.writeFileSync(join(folder, 'notes/thesis.md'), '# Three years of work\n\nThe only copy.\n');
  fs.writeFileSync(join(folder, 'notes/todo.md'), '- make a backup\n');
  fs.writeFileSync(join(folder, '.env'), 'TOKEN=example\n');
}
