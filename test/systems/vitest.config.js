import { defineConfig } from 'vitest/config';

// These need what the scripts in scripts/systems set up, so `npm test` does not find them.
export default defineConfig({
  test: { include: ['test/systems/*.{windows,exfat}.js'], testTimeout: 180_000, maxWorkers: 1, pool: 'forks' },
});
