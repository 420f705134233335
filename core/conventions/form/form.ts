// A convention as a config writes it. docs/conventions.md gives the meaning of each key.
export type MarkSelector = string | Readonly<Record<string, string>>;

export interface MatchForm {
  readonly kind?: string | readonly string[] | undefined;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
  readonly labels?: MarkSelector | undefined;
  readonly annotations?: MarkSelector | undefined;
  readonly manager?: string | undefined;
}

export interface ReadForm {
  readonly from: string;
  readonly in?: 'contents' | undefined;
  readonly replace?: Readonly<Record<string, string>> | undefined;
  readonly pattern?: string | undefined;
  readonly json?: boolean | undefined;
}

export interface SourceForm {
  readonly on?: 'upstream' | 'hub' | undefined;
  readonly path?: string | undefined;
  readonly group?: string | undefined;
  readonly kind?: string | undefined;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
}

export interface Form {
  readonly name: string;
  readonly with?: Readonly<Record<string, string>> | undefined;
  readonly match: MatchForm;
  readonly read?: Readonly<Record<string, ReadForm>> | undefined;
  readonly require?: readonly (readonly [string, string])[] | undefined;
  readonly source: SourceForm | SourceForm[];
  readonly tenant?: string | undefined;
  readonly keep?: readonly string[] | undefined;
}

/** The keys that lead to a value of a form. */
export type Path = readonly (string | number)[];

/** The message goes on from the key at `path`: what is wrong with its value, and the fix. */
export class FormError extends Error {
  override name = 'FormError';
  readonly path: Path;

  constructor(path: Path, message: string) {
    super(message);
    this.path = path;
  }
}
