import { silencer } from '../../engine/report/problems.ts';
import { isRefused } from '../../engine/units/attribution.ts';
import type { Convention } from '../../model/convention.ts';
import { messageOf } from '../../model/errors.ts';
import type { Silence } from '../../model/policy.ts';
import { count } from '../../model/words.ts';
import type { Setup } from '../setup.ts';
import { isOf, type Visits } from '../visit.ts';
import { type Check, failed, note, ok } from './check.ts';

/** A config that loaded is valid. This adds what it leaves undone, which its author may not expect. */
export function checkConfig({ origin, members, policy: { grace, silence } }: Setup): Check[] {
  const topic = 'config';
  const isOver = (each: Silence) => !silencer([each], Date.now())({ ...each, cluster: each.member });
  return [
    ok(topic, `${origin} is valid.`),
    ...(members ? [] : [note(topic, 'With "members: false", no member is checked before a namespace goes.')]),
    ...(grace > 0 ? [] : [note(topic, 'With "grace: 0s", one run both finds a unit stranded and removes it.')]),
    ...silence
      .filter(isOver)
      .map(({ member, group, project, until }) =>
        note(topic, `The silence of ${member ?? group ?? project} ended on ${until}.`),
      ),
  ];
}

/** It posts nothing, since a channel of people would read it. */
export function checkReceivers({ receivers }: Setup): Promise<Check[]> {
  const fix = 'Until then, sweeps go on and this receiver gets no notice.';
  return Promise.all(
    receivers.map((findUrl, index) =>
      findUrl().then(
        () => ok('notify', `The URL of notify[${index}] can be read. Nothing was posted to it.`),
        (error: unknown) =>
          failed('notify', `The URL of notify[${index}] cannot be read: ${messageOf(error)}`, { fix }),
      ),
    ),
  );
}

/** A convention with a misspelt mark finds nothing, and its sweeps look clean. */
export function checkConvention(convention: Convention, { hub, members, copies }: Visits): Check {
  const [topic, { name }] = ['conventions', convention];
  const own = copies.filter((copy) => isOf(copy, convention));
  if (own.length === 0) {
    const isPartial = [hub, ...members].some(({ gaps }) => gaps.length > 0);
    const fix = 'To see why it passes over an object, give that to "edge-sweeper explain" as kind/namespace/name.';
    return note(topic, `${name} matches nothing${isPartial ? ' in what could be read' : ''}.`, { fix });
  }
  const matches = `${name} matches ${count(own.length, 'object')}`;
  const refusals = own.flatMap(({ object, attributed }) =>
    isRefused(attributed) ? `${object.resource.kind} ${object.name}: ${attributed.note}` : [],
  );
  return refusals.length === 0
    ? ok(topic, `${matches}.`)
    : note(topic, `${matches}, and cannot tell the source of ${refusals.length}, such as ${refusals[0]}`);
}
