import { isDeepStrictEqual } from 'node:util';

/** What a connection depends on. Certificates and keys are PEM. */
export interface Route {
  readonly origin: string;
  readonly proxy?: string | undefined;
  /** The key that `ca` is given by, for messages. @default certificate-authority */
  readonly authority?: string;
  readonly tls: {
    readonly ca?: string | undefined;
    readonly cert?: string | undefined;
    readonly key?: string | undefined;
    readonly servername?: string | undefined;
    readonly rejectUnauthorized?: boolean;
  };
}

/** All it takes to reach a server as someone. */
export interface Access {
  readonly route: Route;
  /** The path of the server's URL, without a final slash. */
  readonly prefix: string;
  readonly headers: { readonly authorization?: string } & Readonly<Record<string, string | string[]>>;
  /** In milliseconds since the epoch. */
  readonly expires?: number | undefined;
}

export interface AccessSource {
  /** Rejects when credentials cannot be had. It never falls back to none. */
  current(): Promise<Access>;
  /** Call after a 401. Tells whether there are now other credentials to try. */
  renew(refused: Access): Promise<boolean>;
}

export const USER_AGENT = 'edge-sweeper';

const EARLY = 10_000;
/** Keeps a failing plugin, or a server that refuses everyone, from costing one load per request. */
const COOL_DOWN = 2000;

/** Shares one call of `load` among all requests, until its result expires or is refused. */
export function cachedAccess(load: (refused: boolean) => Promise<Access>): AccessSource {
  let held: { readonly access: Promise<Access>; until: number; refusableFrom: number } | undefined;

  function reload(refused: boolean): Promise<Access> {
    const next = { access: load(refused), until: Number.POSITIVE_INFINITY, refusableFrom: Number.POSITIVE_INFINITY };
    held = next;
    next.access.then(
      ({ expires = Number.POSITIVE_INFINITY }) => {
        const now = Date.now();
        next.until = expires > now ? expires - Math.min(EARLY, (expires - now) / 2) : now + COOL_DOWN;
        next.refusableFrom = refused ? now + COOL_DOWN : now;
      },
      () => {
        next.until = Date.now() + COOL_DOWN;
      },
    );
    return next.access;
  }

  const current = () => (held && Date.now() < held.until ? held.access : reload(false));

  return {
    current,
    async renew(refused) {
      const isStillHeld = (await current()) === refused;
      const fresh = await (isStillHeld && held && Date.now() >= held.refusableFrom ? reload(true) : current());
      return !isDeepStrictEqual([fresh.route, fresh.headers], [refused.route, refused.headers]);
    },
  };
}

/** Checked here because an HTTP library's complaint about a header may quote it. */
export function checkToken(token: string): string {
  if (!/^[ -~]+$/.test(token.trim())) throw new Error('the token is empty, or is not one line of ASCII');
  return token.trim();
}
