/** Text that is HTML already. Anything else that `html` is given gets escaped. */
export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }

  /** Its words, with those that a script shows from `data-text`. */
  get text(): string {
    return this.source.replace(/<[^>]*>/g, (tag) => ` ${/ data-text="([^"]*)"/.exec(tag)?.[1] ?? ''} `);
  }
}

type MarkupPart = Markup | string | number | false | undefined | readonly MarkupPart[];

function sourceOf(part: MarkupPart): string {
  if (part instanceof Markup) return part.source;
  if (part === false || part === undefined) return '';
  if (typeof part === 'object') return part.map(sourceOf).join('');
  return String(part).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function html(strings: TemplateStringsArray, ...parts: readonly MarkupPart[]): Markup {
  return new Markup(String.raw({ raw: strings }, ...parts.map(sourceOf)));
}

/** JSON for the inside of a script element, which only a `<` could end. */
export function embeddedJson(value: unknown): Markup {
  return new Markup(JSON.stringify(value).replaceAll('<', '\\u003c'));
}
