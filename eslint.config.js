import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';

/** Each folder of src/, and the others that it may import from. */
const LAYERS = {
  base: [],
  store: ['base'],
  scan: ['store', 'base'],
  history: ['scan', 'store', 'base'],
  restore: ['history', 'scan', 'store', 'base'],
  engine: ['restore', 'history', 'scan', 'store', 'base'],
  terminal: ['base'],
  codex: ['terminal', 'base'],
  session: ['engine', 'codex', 'terminal', 'base'],
  cli: ['session', 'engine', 'codex', 'terminal', 'base'],
};

const message = 'See the layers in docs/architecture.md.';
const ABOVE_THE_ENGINE = {
  regex: '/engine/(?!(api|engine|remote-engine|typing)\\.js)',
  allowTypeImports: true,
  message: `The store is private to the engine. ${message}`,
};
const PURE = {
  regex: '^node:|/base/(?!paths\\.js)|/(scan|store)/(?!(scope|reasons|entry)\\.js)',
  allowTypeImports: true,
  message: `History does no I/O. ${message}`,
};
const FURTHER_LIMITS = { history: [PURE], session: [ABOVE_THE_ENGINE], cli: [ABOVE_THE_ENGINE] };

function layer(files, allowed, further = []) {
  const barred = Object.keys(LAYERS).filter(name => !allowed.includes(name));
  const patterns = [{ regex: `^\\.{1,2}/(\\.\\./)*(${barred.join('|')})/`, message }, ...further];
  return { files: [files], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

export default tseslint.config(
  { ignores: ['dist', '.scratch', 'test/fixtures'] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    // Terminal sequences are made of control characters.
    rules: { 'no-control-regex': 'off' },
  },
  { files: ['bin/*.js'], languageOptions: { sourceType: 'commonjs' } },
  {
    files: ['test/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: 'ExpressionStatement > CallExpression[callee.object.name="fc"]',
          message: 'Await it, or the test ends before the property is checked.',
        },
      ],
    },
  },
  {
    files: ['**/*.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  ...Object.entries(LAYERS).map(([name, allowed]) => layer(`src/${name}/**`, [name, ...allowed], FURTHER_LIMITS[name])),
  {
    files: ['src/{store,scan,history,restore,engine}/**'],
    rules: {
      'no-console': 'error',
      'no-restricted-properties': [
        'error',
        ...['env', 'stdout', 'stderr', 'cwd'].map(property => ({
          object: 'process',
          property,
          message: 'The engine neither prints nor reads the environment.',
        })),
      ],
    },
  },
);
