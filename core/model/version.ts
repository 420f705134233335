import manifest from '../../package.json' with { type: 'json' };

/** The release, as `--version`, reports and the stack give it. */
export const VERSION: string = manifest.version;
