// Stands in for the `aws secretsmanager` commands that the docs print, since the tests do not install the AWS CLI.
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';

const flags = ['name', 'secret-id', 'secret-string', 'query', 'output'];
const options = Object.fromEntries(flags.map((flag) => [flag, { type: 'string' }]));
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const operation = positionals[1].replace(/(?:^|-)(\w)/g, (_, letter) => letter.toUpperCase());
const file = values['secret-string']?.replace('file://', '');

const reply = await fetch(process.env.AWS_ENDPOINT_URL, {
  method: 'POST',
  headers: {
    'x-amz-target': `${positionals[0]}.${operation}`,
    'content-type': 'application/x-amz-json-1.1',
    authorization: `AWS4-HMAC-SHA256 Credential=testing/0/${process.env.AWS_REGION}/${positionals[0]}/aws4_request`,
  },
  body: JSON.stringify({
    Name: values.name,
    SecretId: values['secret-id'],
    SecretString: file && readFileSync(file, 'utf8'),
  }),
});
const answer = await reply.json();
console.log(values.query ? answer[values.query] : answer);
process.exitCode = Number(!reply.ok);
