import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';

export const NOTICES = 'THIRD-PARTY-NOTICES.txt';

const PACKAGE_DIRECTORY = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
const LEGAL_FILE = /^(licen[cs]e|copying|notice)([-._].*)?$/i;
const RULE = '-'.repeat(80);

/**
 * A package's name, with the text of its licence and of any notice that it asks to pass on.
 * @param {string} directory
 */
async function readPackage(directory) {
  const { name, version, license, author } = JSON.parse(await readFile(join(directory, 'package.json'), 'utf8'));
  const files = (await readdir(directory)).filter((file) => LEGAL_FILE.test(file)).sort();
  const texts = await Promise.all(files.map(async (file) => (await readFile(join(directory, file), 'utf8')).trim()));
  if (!license && texts.length === 0) throw new Error(`${name} is bundled, and states no licence.`);
  const by = author ? `, and ${author.name ?? author} as its author` : '';
  return {
    title: `${name} ${version}${license ? ` (${license})` : ''}`,
    text: texts.join('\n\n') || `Its package has no licence file. Its package.json gives the licence ${license}${by}.`,
  };
}

/**
 * The notices for the packages that have code in a bundle. Packages with the same text share one copy of it.
 * @param {import('esbuild').Metafile} metafile
 * @param {string} root The directory that the metafile's paths are relative to.
 */
export async function noticesOf({ outputs }, root) {
  const inputs = Object.values(outputs).flatMap((output) => Object.entries(output.inputs));
  const directories = inputs.flatMap(([path, { bytesInOutput }]) =>
    bytesInOutput > 0 ? (PACKAGE_DIRECTORY.exec(path)?.[0] ?? []) : [],
  );
  const packages = await Promise.all([...new Set(directories)].map((directory) => readPackage(join(root, directory))));
  /** @type {Map<string, Set<string>>} */
  const titlesByText = new Map();
  for (const { title, text } of packages.sort((a, b) => (a.title < b.title ? -1 : 1))) {
    titlesByText.set(text, (titlesByText.get(text) ?? new Set()).add(title));
  }
  const sections = [...titlesByText].map(([text, titles]) => [RULE, ...titles, RULE, '', text].join('\n'));
  return `${['This bundle of edge-sweeper holds code from the packages below, under their own licences.', ...sections].join('\n\n')}\n`;
}
