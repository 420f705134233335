import type { Observed } from '../../engine/observe/observe.ts';
import type { PackedShard } from '../../engine/observe/shards.ts';
import type { Inventory, Outline } from '../../engine/observe/survey.ts';
import type { Plan } from '../../engine/plan/plan.ts';
import type { Judgement, TenantLists } from '../../engine/prove/judge.ts';
import type { Removals } from '../../engine/remove/outcome.ts';

export interface Sorted {
  /** Of its other documents, so that those of two attempts are never mixed. */
  readonly id: string;
  readonly coverage: Inventory['coverage'];
  readonly totals: Inventory['totals'];
  /** The tenants of each batch to judge. */
  readonly batches: readonly (readonly string[])[];
  readonly judgeUntil: number | undefined;
}

/** What one task of each step gives. */
export interface StepResults {
  read: Observed;
  'read-last': Observed;
  sort: Sorted;
  judge: Judgement;
  /** A unit that serves a webhook must go after all the others, which only one process can see to. */
  plan: Plan & { readonly servesOthers: boolean };
  remove: Removals;
  'remove-shared': Removals;
}

export type Documents = { [Step in keyof StepResults as `${Step}/${number}`]: StepResults[Step] } & {
  outline: Outline;
  [key: `sorted/${string}/inventory`]: Inventory;
  [key: `sorted/${string}/tenants`]: TenantLists;
  [key: `sorted/${string}/batch/${number}`]: readonly PackedShard[];
};

/** Where the tasks of one run leave their results for each other. Each document is written once, by whoever is first. */
export abstract class Workspace {
  abstract read<Name extends keyof Documents>(name: Name): Promise<Documents[Name] | undefined>;
  abstract write<Name extends keyof Documents>(name: Name, document: Documents[Name]): Promise<void>;

  async require<Name extends keyof Documents>(name: Name): Promise<Documents[Name]> {
    const document = await this.read(name);
    if (!document) throw new Error(`The run's document ${name} is missing.`);
    return document;
  }

  /** For the only task that reads it. */
  take<Name extends keyof Documents>(name: Name): Promise<Documents[Name]> {
    return this.require(name);
  }
}
