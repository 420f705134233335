import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { Admin } from '../../../sandbox/admin.ts';

/** Copies what the Dockerfile's last stage does, and gives the file that its entry point links to. */
function unpackImage(root: string): string {
  const dockerfile = readFileSync('Dockerfile', 'utf8');
  for (const [, from, to] of dockerfile.matchAll(/^COPY --from=build \/src\/(\S+) (\S+)$/gm)) {
    cpSync(from, join(root, to), { recursive: true });
  }
  const [program] = JSON.parse(/^ENTRYPOINT (.*)$/m.exec(dockerfile)[1]);
  return join(root, new RegExp(`^RUN ln -s (\\S+) /usr/local/bin/${program}$`, 'm').exec(dockerfile)[1]);
}

/** Stands in for the kubelet: lays a pod's image and mounts out under `root`, and gives a way to run its program. */
export async function layOut(cluster: Admin, { metadata: { namespace }, spec }, root: string) {
  const { containers, volumes } = spec.template.spec;
  const [{ volumeMounts, env }] = containers;
  const secret = async (name) => (await cluster.get({ kind: 'Secret', name, namespace })).data;
  const rooted = (text) =>
    volumeMounts.reduce((all, { mountPath }) => all.replaceAll(mountPath, join(root, mountPath)), text);

  const program = unpackImage(root);
  for (const { name, mountPath } of volumeMounts) {
    mkdirSync(join(root, mountPath), { recursive: true });
    for (const source of volumes.find((volume) => volume.name === name).projected?.sources ?? []) {
      for (const [key, data] of Object.entries(await secret(source.secret.name))) {
        writeFileSync(join(root, mountPath, key), rooted(atob(data)));
      }
    }
  }
  const environment = { PATH: process.env.PATH };
  for (const { name, value, valueFrom: { secretKeyRef: from } = {} } of env) {
    environment[name] = from ? atob((await secret(from.name))[from.key]) : rooted(value);
  }

  return (args) => {
    const child = spawn(program, args, { cwd: root, env: environment });
    onTestFinished(() => void child.kill('SIGKILL'));
    let log = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log += text));
    return { child, ended: once(child, 'close').then(([status]) => ({ status, log })) };
  };
}
