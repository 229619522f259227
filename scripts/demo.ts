import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline/promises';
import { codexrBin } from './offline/codex-home.js';
import { story, STORY_PROMPTS, writeStoryFiles } from './offline/story.js';
import { World } from './offline/world.js';

if (!process.stdin.isTTY) {
  console.error('The demo is interactive: run it in a terminal.');
  process.exit(2);
}

const world = await World.create({ script: story });
writeStoryFiles(world.workspace);
console.log(`
This opens the real codexr and Codex in a scratch folder.
The model is a local script, so no account is needed.
Type these, each followed by Enter:

${STORY_PROMPTS.map(prompt => `  ${prompt}`).join('\n')}
  /changes      the agent has deleted your notes; Esc closes the view
  /undo         brings them back, and the conversation stays
  !ls -A        they are there again
  /rewind       choose "${STORY_PROMPTS[1]}"; Ctrl-C clears the returned text
  /branches     shows the attempt that you left; Enter returns to it
  /redo         takes back the latest rewind, undo or switch
  /quit         ends the demo, and removes the scratch folder
`);
const reader = createInterface({ input: process.stdin, output: process.stdout });
const started = await Promise.race([
  reader.question('Press Enter to start. ').then(
    () => true,
    () => false,
  ),
  once(reader, 'close').then(() => false),
]);
reader.close();

if (started) {
  const env = { ...process.env, CODEX_HOME: world.home, CODEXR_CODEX_BIN: world.env.CODEXR_CODEX_BIN };
  await once(spawn(process.execPath, [codexrBin], { cwd: world.workspace, env, stdio: 'inherit' }), 'exit');
}
await world.close();
