import { ArnFormat, Stack, Token, Validations } from 'aws-cdk-lib';
import { type IGrantable, type IIdentity, type IPrincipal, ManagedPolicy, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { type AwsSource, sum, unique } from '../core/index.ts';

/**
 * Characters of ARNs. A managed policy holds 6,144 in all. A role's inline policies hold 10,240 together and a user's
 * 2,048, and other grants need their part of that.
 */
const ROOM = { managed: 5_800, inRole: 3_000, inOther: 400 };
/** What an ARN adds to a name, in the partition and region with the longest names. */
const ARN_PREFIX = 66;
/** A guess at an ARN that only the deploy will tell. */
const UNKNOWN_ARN = 200;

interface IamPermission {
  readonly action: string;
  readonly arn: string;
  /** Of the deployed ARN, with its quotes and comma. */
  readonly size: number;
}

/** Reading the secrets and the EKS clusters that a config names, in as many policies as that takes. */
export class Credentials {
  readonly #permissions: readonly IamPermission[];
  readonly #scope: Construct;
  #policies: readonly ManagedPolicy[] | undefined;

  constructor(scope: Construct, sources: readonly AwsSource[]) {
    const stack = Stack.of(scope);
    this.#scope = scope;
    this.#permissions = [
      ...unique(sources.flatMap(({ secret }) => secret ?? [])).flatMap((id) => ofSecret(stack, id)),
      ...unique(sources.flatMap(({ eks }) => eks ?? [])).map((id) => ofCluster(stack, id)),
    ];
  }

  grant({ grantPrincipal: principal }: IGrantable): void {
    const room = 'roleArn' in principal ? ROOM.inRole : ROOM.inOther;
    if (sizeOf(this.#permissions) > room && isIdentity(principal)) {
      this.#policies ??= this.#addPolicies();
      for (const policy of this.#policies) principal.addManagedPolicy(policy);
      return;
    }
    for (const statement of statementsOf(this.#permissions)) principal.addToPrincipalPolicy(statement);
  }

  #addPolicies(): ManagedPolicy[] {
    const parts: IamPermission[][] = [];
    for (const permission of this.#permissions) {
      const last = parts.at(-1);
      if (last && sizeOf(last) + permission.size <= ROOM.managed) last.push(permission);
      else parts.push([permission]);
    }
    return parts.map((part, index) => {
      const policy = new ManagedPolicy(this.#scope, `Credentials${index + 1}`, { statements: statementsOf(part) });
      Validations.of(policy).acknowledge({
        id: 'AwsSolutions-IAM5',
        reason: "The wildcard is a secret's random suffix.",
      });
      return policy;
    });
  }
}

const isIdentity = (principal: IPrincipal): principal is IIdentity => 'addManagedPolicy' in principal;

const sizeOf = (permissions: readonly IamPermission[]) => sum(permissions.map(({ size }) => size));

function statementsOf(permissions: readonly IamPermission[]): PolicyStatement[] {
  return [...Map.groupBy(permissions, ({ action }) => action)].map(
    ([action, alike]) => new PolicyStatement({ actions: [action], resources: alike.map(({ arn }) => arn) }),
  );
}

function permission(action: string, id: string, arn: string): IamPermission {
  const length = Token.isUnresolved(id) ? UNKNOWN_ARN : id.length + (id.startsWith('arn:') ? 0 : ARN_PREFIX);
  return { action, arn, size: length + '"",'.length };
}

/** A token is taken for an ARN. Secrets Manager ends each ARN with six random characters, which one may leave out. */
function ofSecret(stack: Stack, id: string): IamPermission[] {
  const action = 'secretsmanager:GetSecretValue';
  const suffixed = `${id}-??????`;
  if (id.startsWith('arn:') || Token.isUnresolved(id)) return [id, suffixed].map((arn) => permission(action, arn, arn));
  const arnFormat = ArnFormat.COLON_RESOURCE_NAME;
  const arn = stack.formatArn({ service: 'secretsmanager', resource: 'secret', resourceName: suffixed, arnFormat });
  return [permission(action, suffixed, arn)];
}

function ofCluster(stack: Stack, id: string): IamPermission {
  const arn = id.startsWith('arn:') ? id : stack.formatArn({ service: 'eks', resource: 'cluster', resourceName: id });
  return permission('eks:DescribeCluster', id, arn);
}
