import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openStore } from '../../../core/store/open.ts';
import { saveReport } from '../../../core/store/reports.ts';
import { runCli } from '../../support/cli.ts';

/** A directory with a config whose kubeconfigs do not exist, and a store that holds these reports. */
export async function workplace(...reports) {
  const cwd = mkdtempSync(join(tmpdir(), 'edge-sweeper-cli-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const config = { hub: { kubeconfig: 'hub.yaml' }, upstream: { kubeconfig: 'milo.yaml' }, store: 'state' };
  writeFileSync(join(cwd, 'c.yaml'), JSON.stringify(config));
  for (const report of reports) await saveReport(openStore(join(cwd, 'state')), report);
  return {
    cwd,
    files: () => readdirSync(cwd),
    cli: (...args) => runCli(args, { cwd, env: { HOME: cwd, XDG_STATE_HOME: cwd } }),
  };
}
