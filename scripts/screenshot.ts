// Draws docs/picker.svg from the real picker, after the demo's three prompts.
import fs from 'node:fs';
import { join } from 'node:path';
import { projectRoot } from './offline/codex-home.js';
import { pictureOf } from './offline/picture.js';
import { story, STORY_PROMPTS, writeStoryFiles } from './offline/story.js';
import { World } from './offline/world.js';

const world = await World.create({ script: story });
try {
  writeStoryFiles(world.workspace);
  const tui = await world.launch([], { columns: 88, rows: 40 });
  for (const prompt of STORY_PROMPTS) await world.turn(tui, prompt);
  await tui.enter('/rewind');
  await tui.see(/1 file \+1 -0.*files to restore/);
  const top = tui.rows.findIndex(row => row.includes('Rewind to before')) - 1;
  fs.writeFileSync(join(projectRoot, 'docs/picker.svg'), pictureOf(tui, top));
} finally {
  await world.close();
}
