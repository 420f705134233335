import { lacksWitness, type Scanned } from '../../core/index.ts';
import { commandLine } from '../source.ts';
import { listed } from '../terminal/text.ts';
import { unusedName } from '../write-config.ts';
import { leftIn } from './scan.ts';
import type { NextStep } from './steps.ts';
import { systemOf } from './words.ts';

export interface ScanFlags {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
  readonly namespace?: string | undefined;
  readonly upstream?: string | undefined;
  readonly config?: string | undefined;
  readonly writeConfig?: string | undefined;
}

function commandWith(command: string, flags: Readonly<Record<string, string | undefined>>): string {
  const words = Object.entries(flags).flatMap(([flag, value]) => (value === undefined ? [] : [`--${flag}`, value]));
  return commandLine({}, command, ...words);
}

/** The one thing to do after a scan. */
export function scanStep({ report, isConfigComplete, isConfined, contexts }: Scanned, flags: ScanFlags): NextStep {
  const { kubeconfig, context, namespace, upstream, config, writeConfig } = flags;
  const again = (more: ScanFlags | Readonly<Record<string, string>>) =>
    commandWith('scan', { kubeconfig, context, namespace, upstream, config, ...more });
  const planning = 'Make a plan. It deletes nothing, and prints the commands that approve what it finds:';
  if (writeConfig !== undefined) {
    if (isConfined)
      return [`Wrote ${writeConfig}. A sweep takes a role for the whole cluster, so give it to someone who has one.`];
    const scope = report.scan.namespace === undefined ? '' : ', for the whole cluster';
    return [`Wrote ${writeConfig}${scope}. ${planning}`, commandWith('sweep', { config: writeConfig })];
  }

  // Until the sources are found, what looks left behind may all be wanted.
  const stranded = leftIn(report).filter(({ verdict, leftOnPurpose }) => verdict === 'stranded' && !leftOnPurpose);
  const proven = stranded.filter((finding) => !lacksWitness(report, finding));
  if (proven.length > 0) {
    if (isConfined) {
      const sentence = 'Removing these takes a role for the whole cluster. Save the list for someone who has one:';
      return [sentence, `${again({ output: 'csv' })} > leftovers.csv`];
    }
    if (isConfigComplete) return [planning, commandWith('sweep', { config })];
    return ['To review and remove these, write a config first:', again({ 'write-config': unusedName() })];
  }

  const elsewhere = report.scan.systems.find(({ needs }) => needs === 'upstream' || needs === 'hub');
  if (elsewhere || stranded.length > 0) {
    const flag = elsewhere?.needs === 'hub' ? 'context' : 'upstream';
    const what =
      flag === 'context'
        ? "Karmada's hub"
        : `the cluster that holds the sources${elsewhere ? ` of ${systemOf(elsewhere.convention)}` : ''}`;
    const [only, ...others] = contexts.filter((name) => name !== upstream);
    if (only && others.length === 0) return [`If ${only} is ${what}, scan again with it:`, again({ [flag]: only })];
    const choice = only ? `Your kubeconfig has ${listed([only, ...others], 8)}.` : 'Add it to your kubeconfig first.';
    return [`Scan again with --${flag} and the context of ${what}. ${choice}`];
  }

  const [stuck] = report.scan.namespaces;
  if (stuck && !isConfined) {
    const server = { kubeconfig, context, namespace: stuck.name };
    return [`See what keeps the namespace ${stuck.name}. This changes nothing:`, commandWith('rescue', server)];
  }
  const isClean = report.outcome === 'complete' && !stuck && leftIn(report).every((each) => each.leftOnPurpose);
  if (isClean) return ['Nothing to do.'];
  if (isConfined && report.scan.objects === 0) return ['Scan again with -n and a namespace that you may read.'];
  return [
    report.errors.length > 0
      ? 'Mend what is said under "Not judged", and scan again.'
      : 'Nothing that was judged needs removing.',
  ];
}
