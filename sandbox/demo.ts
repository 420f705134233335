import { parseArgs, styleText } from 'node:util';
import { installCli, runCli } from './demo/cli.ts';
import { demonstrateFlux } from './demo/flux.ts';
import { takeInventory } from './demo/inventory.ts';
import { plantPurgedProject, plantStory, type Story } from './demo/story.ts';
import { type Sandbox, startSandbox } from './index.ts';

const MEMBERS = ['edge-1', 'edge-2'];
const CONFIG = 'sweeper.yaml';

function heading(text: string): void {
  console.log(`\n${styleText(['bold', 'cyan'], text)}`);
}

async function demonstrate(sandbox: Sandbox): Promise<void> {
  heading('Planting Gateways, mirroring them to the edge, and deleting some upstream');
  const story = await plantStory(sandbox);
  sandbox.karmada.reconcileInBackground();
  console.log((await takeInventory(sandbox, story)).table);

  heading('The plan');
  await runCli(sandbox.directory, 'sweep', '--config', CONFIG);

  heading('Applying it');
  await runCli(sandbox.directory, 'sweep', '--config', CONFIG, '--apply');

  heading('What is left, asking each cluster');
  await waitForMembers(sandbox, story);
  const { table, intact } = await takeInventory(sandbox, story);
  console.log(table);
  if (!intact) throw new Error('the sweep removed an object of a live project');
  console.log('The live Gateways are intact everywhere, and the stranded ones are gone.');

  heading("Not only Datum's copies: what Flux left behind");
  await demonstrateFlux(sandbox);
}

async function waitForMembers({ hub, members }: Sandbox, story: Story): Promise<void> {
  const stranded = story.filter(({ live }) => !live).flatMap(({ objects }) => objects);
  for (const cluster of [hub, ...Object.values(members)]) await cluster.waitUntilGone(...stranded);
}

async function offerCommands(sandbox: Sandbox): Promise<void> {
  await plantPurgedProject(sandbox, 'hooli');
  heading('The sandbox stays up until Ctrl-C');
  console.log(`One more project, hooli, has just been purged. In another shell, try:

  cd ${sandbox.directory}
  export PATH="${installCli(sandbox.directory)}:$PATH"
  edge-sweeper sweep --config ${CONFIG}
  edge-sweeper explain hooli --config ${CONFIG}
  edge-sweeper sweep --project hooli --apply --config ${CONFIG}
  edge-sweeper runs --config ${CONFIG}
  edge-sweeper restore --project hooli --config ${CONFIG}
  edge-sweeper doctor --config ${CONFIG}

With kubectl, the hub is --kubeconfig ${sandbox.kubeconfigs.hub}`);
}

function readKeep(): boolean {
  try {
    return parseArgs({ options: { keep: { type: 'boolean' } } }).values.keep ?? false;
  } catch {
    console.error('Usage: npm start [-- --keep]');
    process.exit(2);
  }
}

try {
  const keep = readKeep();
  heading(`Starting real API servers on loopback: the upstream, the hub, ${MEMBERS.join(' and ')}`);
  const sandbox = await startSandbox({ members: MEMBERS });
  sandbox.writeConfig({ members: { via: 'karmada' } }, CONFIG);
  await demonstrate(sandbox);
  await (keep ? offerCommands(sandbox) : sandbox.close());
} catch (error) {
  console.error(`The demo failed: ${error instanceof Error ? error.message : error}`);
  // The servers end with this process.
  process.exit(1);
}
