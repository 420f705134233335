import {
  type Document,
  type ErrorCode,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  parseAllDocuments,
} from 'yaml';
import { UsageError } from '../errors.ts';
import type { InputOrigin } from './problems.ts';

export interface Parsed extends InputOrigin {
  readonly value: unknown;
}

const MOST_ALIASES = 1000;
const MOST_VALUES = 100_000;
const QUOTE_IT = 'Put a value that starts with *, &, !, @ or % in quotes.';

// The parser's own messages quote the text, which in a kubeconfig may be a token.
const SYNTAX: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'is indented with a tab. Use spaces.',
  BAD_INDENT: 'is indented wrongly, or a bracket before it is not closed. Line it up with its neighbours.',
  BAD_ALIAS: `has an alias or an anchor without a name. ${QUOTE_IT}`,
  BAD_SCALAR_START: `has a value that starts with a reserved character. ${QUOTE_IT}`,
  TAG_RESOLVE_FAILED: `has a tag that cannot be read. ${QUOTE_IT}`,
  BAD_DQ_ESCAPE: 'has a backslash inside double quotes. Use single quotes.',
  RESOURCE_EXHAUSTION: 'is nested too deeply. Check that it is the file you meant.',
};
const OTHER_SYNTAX = 'is not valid YAML or JSON. Check its indentation, colons, commas, quotes and brackets.';

const NOT_UTF_8 = 'is not in UTF-8. Save the file as UTF-8.';
const HAS_SPECIAL_SPACE = 'has a special space, such as a no-break one. Type a plain space instead.';
const SPECIAL_SPACE = '[\\u00A0\\u2000-\\u200A\\u202F\\u3000]';
/** Where a space would have been syntax. Between words of a sentence, a special one is text like any other. */
const SPACE_AS_SYNTAX = new RegExp(`^-?${SPECIAL_SPACE}|:${SPECIAL_SPACE}|${SPECIAL_SPACE}($|#)`);

/** What comes along when text is pasted from a page or a chat, and makes the parser fail somewhere else. */
const PASTED: readonly (readonly [RegExp, string])[] = [
  [/^[ \t]*```/m, 'is a Markdown fence. Remove it, and the one that closes it.'],
  [/^[ \t]*\/[/*]/m, 'is a comment in a form that YAML and JSON lack. Start it with # instead.'],
  [new RegExp(`(^[ \\t-]*|[:,"'\\]}])${SPECIAL_SPACE}`, 'm'), HAS_SPECIAL_SPACE],
];

type Refuse = (offset: number | undefined, problem: string) => never;

/** kubectl gives a `!!binary` value as the text that it encodes. */
const BINARY_AS_TEXT = {
  tag: 'tag:yaml.org,2002:binary',
  resolve: (source: string) => Buffer.from(source, 'base64').toString(),
};

/**
 * Parses one YAML or JSON document, and remembers the line of each key. With `likeKubectl`, an unknown tag and any later
 * document are ignored, and the last of a repeated key wins.
 */
export function parseYaml(text: string, name: string, { likeKubectl = false } = {}): Parsed {
  const lineCounter = new LineCounter();
  const lineAt = (offset: number | undefined) => (offset === undefined ? undefined : lineCounter.linePos(offset).line);
  const refuse: Refuse = (offset, problem) => {
    throw new UsageError(`${name}:${lineAt(offset) ?? 1}: this line ${problem}`);
  };

  const all = parseAllDocuments(text, {
    customTags: [BINARY_AS_TEXT],
    lineCounter,
    schema: 'core',
    merge: true,
    stringKeys: true,
    prettyErrors: false,
    // The parser's own check takes quadratic time.
    uniqueKeys: false,
  });
  if (text.includes('\0')) refuse(text.indexOf('\0'), NOT_UTF_8);
  const documents = all
    .filter(({ errors, contents }) => errors.length > 0 || !(isScalar(contents) && contents.value === null))
    .slice(0, likeKubectl ? 1 : undefined);
  for (const { errors, warnings } of documents) {
    const error = errors[0] ?? warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED' && !likeKubectl);
    if (!error) continue;
    for (const [pattern, problem] of PASTED) if (pattern.test(text)) refuse(text.search(pattern), problem);
    refuse(error.pos[0], SYNTAX[error.code] ?? OTHER_SYNTAX);
  }

  const [document, second] = documents;
  if (second) refuse(second.range[0], 'starts a second document. Keep one document in the file.');
  if (!document) return { name, value: null };

  checkNodes(document, refuse, likeKubectl);
  try {
    return { name, value: document.toJS({ maxAliasCount: -1 }), lineOf: (path) => lineAt(offsetOf(document, path)) };
  } catch {
    return refuse(
      text.indexOf('<<'),
      'or a later "<<" merges something that is not a mapping. Give it an alias of one.',
    );
  }
}

/** Refuses duplicate keys and damaged text, and sizes what aliases would expand to without expanding them. */
function checkNodes(document: Document, refuse: Refuse, likeKubectl: boolean): void {
  const anchors = new Map<string, number>();
  let aliases = 0;

  const sizeOf = (node: unknown): number => {
    if (isPair(node)) return sizeOf(node.key) + sizeOf(node.value);
    if (!isNode(node)) return 0;
    const start = node.range?.[0];
    if (isAlias(node)) {
      if (++aliases > MOST_ALIASES) refuse(start, `has alias number ${aliases}, which is too many. Use fewer.`);
      return anchors.get(node.source) ?? refuse(start, `has an alias of no earlier anchor. ${QUOTE_IT}`);
    }
    if (node.anchor) anchors.delete(node.anchor);
    if (isMap(node) && !likeKubectl) checkKeys(node.items, refuse);
    if (isScalar(node) && typeof node.value === 'string') {
      if (node.value.includes('\uFFFD') && !likeKubectl) refuse(start, NOT_UTF_8);
      if (node.type === 'PLAIN' && SPACE_AS_SYNTAX.test(node.value)) refuse(start, HAS_SPECIAL_SPACE);
    }
    const size = isCollection(node) ? node.items.reduce<number>((sum, item) => sum + sizeOf(item), 1) : 1;
    if (size > MOST_VALUES) refuse(start, `expands to over ${MOST_VALUES} values. Use fewer entries and aliases.`);
    if (node.anchor) anchors.set(node.anchor, size);
    return size;
  };
  sizeOf(document.contents);
}

function checkKeys(pairs: readonly { readonly key: unknown }[], refuse: Refuse): void {
  const seen = new Set<unknown>();
  for (const { key } of pairs) {
    if (!isScalar(key)) continue;
    if (seen.has(key.value)) {
      refuse(key.range?.[0], `repeats the key ${JSON.stringify(String(key.value).slice(0, 40))}. Keep one of them.`);
    }
    seen.add(key.value);
  }
}

/** Where the path's key stands, or else the nearest key above it. */
function offsetOf(document: Document, path: readonly PropertyKey[]): number | undefined {
  let node: unknown = document.contents;
  let offset: number | undefined;
  for (const step of path) {
    const pair = isMap(node) ? node.items.findLast(({ key }) => isScalar(key) && key.value === step) : undefined;
    const found = pair?.key ?? (isSeq(node) ? node.items[Number(step)] : undefined);
    if (!isNode(found)) break;
    offset = found.range?.[0];
    node = pair ? pair.value : found;
  }
  return offset;
}
