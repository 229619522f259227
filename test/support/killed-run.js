// Runs one engine call in a process of its own, and dies by SIGKILL in its Nth write.
import { createEngine } from '../../src/engine/engine.ts';
import { interceptWrites, tear } from './faults.js';

const { codexHome, method, args, nth } = JSON.parse(process.argv[2]);
let writes = 0;
interceptWrites((...write) => {
  if (++writes !== nth) return;
  tear(...write);
  process.kill(process.pid, 'SIGKILL');
});
await createEngine({ codexHome, home: '/nonexistent', trackHidden: true })[method](...args);
