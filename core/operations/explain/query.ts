import type { GroupKind, Resource } from '../../model/kubernetes.ts';

/** Something upstream, by its customer's names: a project's namespace or, with `name`, an object in it. */
export interface SourceQuery {
  readonly about: 'source';
  readonly project: string;
  readonly namespace: string;
  readonly kind?: string | undefined;
  readonly name?: string | undefined;
}

export interface ObjectQuery {
  readonly about: 'object';
  readonly kind: string;
  /** Empty for a cluster-scoped object. */
  readonly namespace: string;
  readonly name: string;
  /** What the same words mean if `kind` turns out to be no kind. */
  readonly orSource?: SourceQuery | undefined;
}

export type Query = (
  | { readonly about: 'project'; readonly name: string }
  | { readonly about: 'namespace'; readonly name: string }
  | { readonly about: 'hostname'; readonly name: string }
  | ObjectQuery
  | SourceQuery
) & {
  /** Only as it is on this member, or on the hub. */
  readonly cluster?: string | undefined;
};

/** Keeps the first eight digits of each UUID in a name, as a narrow table does. */
export const shortened = (name: string): string => name.replace(/([0-9a-f]{8})(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, '$1');

export const mayBeShortened = (typed: string): boolean => shortened(typed) === typed && /[0-9a-f]{8}/.test(typed);

/** Whether what a person typed is this name, whole or shortened. */
export const names = (typed: string, name = ''): boolean => typed === name || typed === shortened(name);

/** As kubectl reads a kind: in any case, singular or plural, with or without its group. */
export function namesKind(typed: string, { kind, plural, group }: GroupKind & Partial<Resource>): boolean {
  const forms = [kind.toLowerCase(), plural ?? `${kind.toLowerCase()}s`].flatMap((form) => [form, `${form}.${group}`]);
  return forms.includes(typed.toLowerCase());
}
