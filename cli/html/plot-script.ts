/** Runs in the browser, on the markup of `plot.ts`. A pointer, a finger, the arrow keys and two buttons select a column. */
export const PLOT_SCRIPT = `
const [plot, readout, earlier, later] = ['plot', 'readout', 'earlier', 'later'].map((id) => document.getElementById(id));
const columns = [...document.querySelectorAll('.column')];
let selected = columns.length - 1;

function select(index) {
  columns[selected].classList.remove('selected');
  selected = Math.max(0, Math.min(columns.length - 1, index));
  columns[selected].classList.add('selected');
  readout.textContent = plot.ariaValueText = columns[selected].dataset.text;
  plot.ariaValueNow = selected + 1;
  earlier.ariaDisabled = selected === 0;
  later.ariaDisabled = selected === columns.length - 1;
}

function point({ clientX }) {
  const { left, width } = plot.getBoundingClientRect();
  select(Math.floor(((clientX - left) / width) * columns.length));
}

if (plot) {
  const steps = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10, Home: -Infinity, End: Infinity };
  plot.addEventListener('keydown', (event) => {
    if (!(event.key in steps) || event.altKey || event.metaKey) return;
    event.preventDefault();
    select(selected + steps[event.key]);
  });
  plot.addEventListener('pointerdown', point);
  plot.addEventListener('pointermove', point);
  earlier.addEventListener('click', () => select(selected - 1));
  later.addEventListener('click', () => select(selected + 1));
  select(selected);
}
`;
