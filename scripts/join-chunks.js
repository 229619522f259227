// Turns esbuild's chunks into one script, in which each is a function that `loadChunk(name)` runs on first need. A
// plain bundle declares all its functions at the top, and V8 would load and create each of them at every start.
import { basename } from 'node:path';

const IMPORT = /^import (?:\{([^}]*)\} from )?"\.\/([^"]+)";$/gm;
const DYNAMIC_IMPORT = /\bimport\("\.\/([^"]+)"\)/g;
const EXPORT = /^export \{([^}]*)\};$/m;

export function joinChunks(chunks) {
  return `const loadedChunks = new Map();
    const chunkSources = { ${chunks.map(({ path, text }) => `"${basename(path)}"() {\n${bodyOf(text)}\n}`).join(',')} };
    function loadChunk(name) {
      if (!loadedChunks.has(name)) loadedChunks.set(name, chunkSources[name]());
      return loadedChunks.get(name);
    }`;
}

/** An import is a copy, which is right as long as no module exports a `let`. */
function bodyOf(text) {
  return text
    .replace(
      IMPORT,
      (_, names = '', chunk) => `const {${names.replaceAll(' as ', ': ')}} = loadChunk("${chunk}") ?? {};`,
    )
    .replace(DYNAMIC_IMPORT, (_, chunk) => `Promise.resolve("${chunk}").then(loadChunk)`)
    .replace(EXPORT, (_, names) => `return {${names.replace(/(\S+) as (\w+)/g, '$2: $1')}};`);
}
