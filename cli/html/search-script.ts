/** Runs in the browser, as a part of `FINDINGS_SCRIPT`. It reads a query as people type and paste it. */
export const SEARCH_SCRIPT = String.raw`
const textOf = (row) => (row.text ??= Object.values(row).flat(2).join(' ').toLowerCase());
const wordsOf = (term) => term.toLowerCase().split('/').filter(Boolean);
const having = (rows, words) => rows.filter((row) => words.every((word) => textOf(row).includes(word)));

// A URL may link to a finding, be served by one, or end in the name of an object or a source.
function readingsOf(term) {
  const url = term.includes('://') && URL.parse(term);
  if (!url) return [wordsOf(term), wordsOf(term.replace(/^([^/]+\.[^/]+?)(:\d+)?(\/.*)?$/, '$1'))];
  const path = wordsOf(url.pathname);
  const namespace = path.includes('namespaces') ? [path[path.lastIndexOf('namespaces') + 1] ?? ''] : [];
  const linked = new URLSearchParams(url.hash.slice(1)).get('finding') ?? '';
  const readings = [wordsOf(linked), wordsOf(url.hostname), wordsOf(url.hostname.replace(/^[^.]+/, '*'))];
  return [...readings, [...namespace, ...path.slice(-1)]].filter(({ length }) => length > 0);
}

function searched(rows, query) {
  const terms = query
    .replace(/["'\x60\u2018\u2019\u201C\u201D<>(),;]/g, ' ')
    .replace(/(?<=^|\s)(project|source)\s*[:=]\s*/gi, 'project:')
    .split(/\s+/)
    .map((term) => term.replace(/(?<=\w)\.$/, ''));
  const { exact = [], loose = [] } = Object.groupBy(terms, (term) => (term.startsWith('project:') ? 'exact' : 'loose'));
  const names = exact.map((term) => term.slice('project:'.length).toLowerCase());
  const isNamed = ({ project }) => [project, project.split('/').at(-1)].some((name) => names.includes(name.toLowerCase()));
  const narrowed = (found, term) => readingsOf(term).values().map((words) => having(found, words)).find(({ length }) => length > 0) ?? [];
  return loose.reduce(narrowed, names.length > 0 ? rows.filter(isNamed) : rows);
}
`;
