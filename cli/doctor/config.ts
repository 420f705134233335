import { type Config, silencer } from '../../core/index.ts';
import { type Check, note, ok } from './check.ts';

const TOPIC = 'config';

/** A config that loaded is valid. This adds what it leaves undone, which its author may not expect. */
export function checkConfig({ origin, members, grace, silence }: Config): Check[] {
  const isOver = (each: Config['silence'][number]) => !silencer([each], Date.now())({ ...each, cluster: each.member });
  return [
    ok(TOPIC, `${origin} is valid.`),
    ...(members ? [] : [note(TOPIC, 'It has no "members", so edge clusters are not checked.')]),
    ...(grace > 0 ? [] : [note(TOPIC, 'With "grace: 0s", one run both finds a unit stranded and removes it.')]),
    ...silence
      .filter(isOver)
      .map(({ member, group, project, until }) =>
        note(TOPIC, `The silence of ${member ?? group ?? project} ended on ${until}.`),
      ),
  ];
}
