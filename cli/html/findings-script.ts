/**
 * Runs in the browser, on the rows of `findings.ts`. It builds one page of them at a time, and a finding's details when
 * it is opened, so that the size of the report costs only its parsing. Text goes in as text nodes, never as markup.
 * The URL's fragment is the whole state: `q`, `status` and `finding`.
 */
export const FINDINGS_SCRIPT = String.raw`
const PAGE = 100;
const EXACT = 'project:';
const [data, list, search, filters, tally, more, clear] = ['rows', 'findings', 'search', 'filters', 'tally', 'more', 'clear'].map(
  (id) => document.getElementById(id),
);
const rows = data ? JSON.parse(data.textContent) : [];
const buttons = [...(filters?.querySelectorAll('.badge') ?? [])];
const numeral = (number) => number.toLocaleString('en');
let state = { q: '', status: '', finding: '' };
let matches = [];
let shown = 0;

function urlOf(fields) {
  const query = new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
  return '#' + String(query).replace(/%(2F|2C|3A)/g, decodeURIComponent);
}

function remember(change) {
  state = { ...state, ...change };
  history.replaceState(null, '', location.href.split('#')[0] + urlOf(state));
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const link = (fields, text) => Object.assign(element('a', '', text), { href: urlOf(fields) });

function table(title, headings, cells) {
  if (cells.length === 0) return '';
  const columns = [...headings.keys()].filter((column) => cells.some((texts) => texts[column]));
  const cell = (tag, texts, column) => {
    const made = element(tag, '', texts[column]);
    made.dataset.label = headings[column];
    return made;
  };
  const line = (tag, texts) => element('tr', '', ...columns.map((column) => cell(tag, texts, column)));
  const made = element('table', '', element('caption', '', title + ' (' + numeral(cells.length) + ')'), line('th', headings));
  for (const texts of cells) made.append(line('td', texts));
  return made;
}

function details(row) {
  const headings = ['Kind', 'Name', 'Fate', 'Finalizers'];
  return element(
    'div',
    'details',
    ...row.notes.map((note) => element('p', '', note)),
    element('p', '', link({ finding: row.id }, 'Link to this finding')),
    table('Evidence', ['UTC', 'Server', 'Read', 'Answer'], row.evidence),
    table('Objects', headings, row.objects),
    table('Namespaces and Works', headings, row.carriers),
  );
}

function finding(row) {
  const tags = row.tags.map((tag) => element('small', '', tag));
  const summary = element(
    'summary',
    '',
    element('span', 'badge ' + row.status, row.status),
    element('code', '', row.name, ...tags, row.serves && element('span', 'serves', row.serves)),
    element('span', 'quiet', row.reason),
    element('span', 'quiet size', row.size),
  );
  const made = element('details', 'finding', summary);
  const fill = () => made.children.length === 1 && made.append(details(row));
  summary.addEventListener('click', () => {
    fill();
    if (!made.open || state.finding === row.id) remember({ finding: made.open ? '' : row.id });
  });
  made.open = state.finding === row.id;
  if (made.open) fill();
  return made;
}

function showMore() {
  for (const row of matches.slice(shown, shown + PAGE)) {
    if (row.project !== matches[shown - 1]?.project) {
      const title = element('h3', row.project ? '' : 'quiet', link({ q: EXACT + row.project }, row.project || 'No project'));
      list.append(element('div', 'project', title, element('div', '')));
    }
    list.lastChild.lastChild.append(finding(row));
    shown++;
  }
  more.hidden = shown === matches.length;
  more.textContent = 'Show more (' + numeral(matches.length - shown) + ' left)';
}

function searched() {
  const terms = state.q.toLowerCase().split(/\s+/);
  const projects = terms.filter((term) => term.startsWith(EXACT)).map((term) => term.slice(EXACT.length));
  const words = terms.filter((term) => !term.startsWith(EXACT)).flatMap((term) => term.split('/')).filter(Boolean);
  const textOf = (row) => (row.text ??= Object.values(row).flat(2).join(' ').toLowerCase());
  return rows.filter(
    (row) => (projects.length === 0 || projects.includes(row.project.toLowerCase())) && words.every((word) => textOf(row).includes(word)),
  );
}

function refresh() {
  const statuses = state.status.split(',').filter(Boolean);
  const found = searched();
  for (const button of buttons) {
    button.ariaPressed = statuses.includes(button.value);
    button.textContent = button.value + ' ' + numeral(found.filter(({ status }) => status === button.value).length);
  }
  matches = found.filter(({ status }) => statuses.length === 0 || statuses.includes(status));
  const linked = matches.findIndex(({ id }) => id === state.finding);
  if (linked >= PAGE) matches.unshift(...matches.splice(linked, 1));
  clear.hidden = !state.q && !state.status;
  tally.textContent = (matches.length < rows.length ? numeral(matches.length) + ' of ' : '') + numeral(rows.length);
  const isUnknown = state.finding && !rows.some(({ id }) => id === state.finding);
  const lack = isUnknown ? 'This run has no finding ' + state.finding + '.' : matches.length === 0 && 'No finding matches.';
  list.replaceChildren(lack ? element('p', 'empty', lack) : '');
  shown = 0;
  showMore();
}

function narrow(change) {
  remember({ ...change, finding: '' });
  refresh();
}

function follow() {
  const query = new URLSearchParams(location.hash.slice(1));
  state = Object.fromEntries(Object.keys(state).map((name) => [name, query.get(name) ?? '']));
  search.value = state.q;
  refresh();
  if (Object.values(state).some(Boolean)) (list.querySelector('[open]') ?? list.parentElement).scrollIntoView();
}

if (data) {
  search.addEventListener('input', () => narrow({ q: search.value }));
  more.addEventListener('click', showMore);
  clear.addEventListener('click', () => {
    search.value = '';
    narrow({ q: '', status: '' });
    search.focus();
  });
  for (const button of buttons) {
    button.addEventListener('click', () => {
      const pressed = buttons.filter((each) => (each.ariaPressed === 'true') !== (each === button));
      narrow({ status: pressed.map(({ value }) => value).join() });
    });
  }
  addEventListener('hashchange', follow);
  follow();
}
`;
