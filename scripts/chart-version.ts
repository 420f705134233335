// Helm cannot read package.json, so `npm version` runs this to copy the version into the chart.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseDocument } from 'yaml';
import { VERSION } from '../core/model/version.ts';

const file = join(import.meta.dirname, '../infra/chart/Chart.yaml');
const chart = parseDocument(readFileSync(file, 'utf8'));
chart.set('version', VERSION);
chart.set('appVersion', VERSION);
writeFileSync(file, chart.toString());
