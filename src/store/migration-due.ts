import fs from 'node:fs';
import { join } from 'node:path';
import type { Layout } from '../base/layout.js';

/** Format 1 had one log and one folder of packs for all projects. The packs are the last of it to go. */
export const isMigrationDue = ({ root }: Layout): boolean =>
  fs.existsSync(join(root, 'packs')) || fs.existsSync(join(root, 'log'));
