import { SEARCH_SCRIPT } from './search-script.ts';

/**
 * Runs in the browser, on the rows of `findings.ts`. It builds one page of them at a time, and a finding's details when
 * it is opened, so that the size of the report costs only its parsing. Text goes in as text nodes, never as markup.
 * The URL's fragment is the whole state: `q`, `status` and `finding`.
 */
export const FINDINGS_SCRIPT = `${SEARCH_SCRIPT}
const PAGE = 100;
const DOUBTS_IN_VIEW = 2;
const [data, list, search, filters, tally, more, filtered, clear] = ['rows', 'findings', 'search', 'filters', 'tally', 'more', 'filtered', 'clear'].map(
  (id) => document.getElementById(id),
);
const rows = data ? JSON.parse(data.textContent) : [];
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

const doubt = (text) => element('p', 'doubt', element('b', '', 'Doubt: '), text);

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

function linkTo(row) {
  const [made, said] = [link({ finding: row.id }, 'Copy a link to this finding'), element('span', 'copied')];
  said.role = 'status';
  made.addEventListener('click', async (event) => {
    event.preventDefault();
    remember({ finding: row.id });
    try {
      await navigator.clipboard.writeText(made.href);
      said.textContent = 'Copied.';
    } catch {
      said.textContent = 'The browser would not copy it. It is in the address bar.';
    }
  });
  return element('p', '', made, said);
}

function details(row) {
  const headings = ['Kind', 'Name', 'Fate', 'Finalizers'];
  return element(
    'div',
    'details',
    ...row.doubts.slice(DOUBTS_IN_VIEW).map(doubt),
    ...row.notes.map((note) => element('p', '', note)),
    linkTo(row),
    table('Evidence', ['UTC', 'Server', 'Read', 'Answer'], row.evidence),
    table('Objects', headings, row.objects),
    table('Namespaces and Works', headings, row.carriers),
  );
}

function finding(row) {
  const doubts = row.doubts.length > DOUBTS_IN_VIEW ? [row.doubts.length + ' doubts'] : [];
  const tags = [...row.tags, ...doubts].map((tag) => element('small', '', tag));
  const summary = element(
    'summary',
    '',
    element('span', 'badge ' + row.status, row.status),
    element('code', '', row.name, ...tags, row.serves && element('span', 'serves', row.serves)),
    element('span', 'quiet', row.reason),
    element('span', 'quiet size', row.size),
    element('div', 'why', element('p', '', row.why), ...row.doubts.slice(0, DOUBTS_IN_VIEW).map(doubt)),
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
    if (row.group !== matches[shown - 1]?.group) {
      const title = element('h3', row.group ? '' : 'quiet', link({ q: list.dataset.prefix + row.project }, row.group || list.dataset.none));
      list.append(element('div', 'project', title, element('div', '')));
    }
    list.lastChild.lastChild.append(finding(row));
    shown++;
  }
  more.hidden = shown === matches.length;
  more.textContent = 'Show more (' + numeral(matches.length - shown) + ' left)';
}

// A link may name a status that this run lacks. It gets a chip too, or nothing would show why the list is empty.
function showChips(statuses, found) {
  for (const status of statuses.filter((each) => ![...filters.children].some(({ value }) => value === each))) {
    filters.append(Object.assign(element('button', 'badge', status + ' ', element('span', '', '0')), { value: status }));
  }
  for (const chip of filters.children) {
    const tally = chip.lastChild;
    // The first count is the largest. Keeping its width keeps the other chips in place.
    tally.style.width ||= tally.textContent.length + 'ch';
    tally.textContent = numeral(found.filter(({ status }) => status === chip.value).length);
    chip.ariaPressed = statuses.includes(chip.value);
  }
}

function refresh() {
  const statuses = state.status.split(',').filter(Boolean);
  const found = searched(rows, state.q);
  showChips(statuses, found);
  matches = found.filter(({ status }) => statuses.length === 0 || statuses.includes(status));
  const linked = matches.findIndex(({ id }) => id === state.finding);
  if (linked >= PAGE) matches.unshift(...matches.splice(linked, 1));
  filtered.hidden = !state.q && !state.status;
  filtered.firstChild.textContent = 'Only ' + [statuses.join(' or '), state.q && 'matching ' + state.q].filter(Boolean).join(', ');
  tally.textContent = (matches.length < rows.length ? numeral(matches.length) + ' of ' : '') + numeral(rows.length);
  const isUnknown = state.finding && !rows.some(({ id }) => id === state.finding);
  const lack = isUnknown ? 'This run has no finding ' + state.finding + '.' : matches.length === 0 && 'No finding matches.';
  list.replaceChildren(lack ? element('p', 'empty', lack) : '');
  shown = 0;
  showMore();
}

function narrow(change) {
  remember({ ...change, finding: '' });
  // A page that got shorter would scroll, and take the chips from under the pointer.
  list.style.minHeight = '100vh';
  refresh();
}

function follow() {
  const query = new URLSearchParams(location.hash.slice(1));
  state = Object.fromEntries(Object.keys(state).map((name) => [name, query.get(name) ?? '']));
  search.value = state.q;
  refresh();
  const isFilteredOut = rows.some(({ id }) => id === state.finding) && !list.querySelector('[open]');
  if (isFilteredOut) return location.replace(urlOf({ finding: state.finding }));
  const linked = list.querySelector('[open] summary');
  if (Object.values(state).some(Boolean)) (linked ?? list.parentElement).scrollIntoView();
  // While it loads, the browser clears the focus for a fragment that names no element.
  requestAnimationFrame(() => linked?.focus({ preventScroll: true, focusVisible: true }));
}

if (data) {
  search.addEventListener('input', () => narrow({ q: search.value }));
  more.addEventListener('click', showMore);
  clear.addEventListener('click', () => {
    search.value = '';
    narrow({ q: '', status: '' });
    search.focus();
  });
  filters.addEventListener('click', ({ target }) => {
    const chip = target.closest('button');
    const pressed = [...filters.children].filter((each) => (each.ariaPressed === 'true') !== (each === chip));
    if (chip) narrow({ status: pressed.map(({ value }) => value).join() });
  });
  addEventListener('hashchange', follow);
  follow();
}
`;
