// The construct takes the function from dist/, which `npm test` builds first.
import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { parse } from 'yaml';
import { EdgeSweeper, type EdgeSweeperProps } from '../../../infra/index.ts';

export type Json = ReturnType<typeof JSON.parse>;
export type Props = Partial<EdgeSweeperProps> | ((stack: Stack) => Partial<EdgeSweeperProps>);

export const SERVERS = { hub: { secret: 'hub' }, upstream: { secret: 'milo' } };

/** A stack named Edge with one sweeper. `props` may be a function of the stack, to make what the props refer to. */
export function stackWith(props: Props = {}) {
  const app = new App();
  const stack = new Stack(app, 'Edge');
  const own = typeof props === 'function' ? props(stack) : props;
  return { app, stack, sweeper: new EdgeSweeper(stack, 'Sweeper', { config: SERVERS, ...own }) };
}

export function templateWith(props: Props = {}) {
  return Template.fromStack(stackWith(props).stack).toJSON();
}

/** The config in the stack's secret. */
export const configIn = (template: Json) => parse(resourcesOf(template, 'SecretsManager::Secret')[0].SecretString);

/** The properties of each resource of a type, with its logical `id`. */
export function resourcesOf(template: Json, type: string): Json {
  return Object.entries<Json>(template.Resources)
    .filter(([, resource]) => resource.Type === `AWS::${type}`)
    .map(([id, { Properties, DeletionPolicy }]) => ({ id, DeletionPolicy, ...Properties }));
}
