// Writes schemas/ from the code: node scripts/schemas.ts
import { writeFileSync } from 'node:fs';
import * as z from 'zod';
import { configSchema } from '../core/config/schema.ts';
import { leaksSchema } from '../core/model/leaks.ts';
import { reportSchema } from '../core/model/report.ts';

/** As input, the config has its defaults optional, and the report may gain fields without breaking its readers. */
const schemaOf = (schema: z.ZodType, title: string) => ({
  title,
  ...z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }),
});

export const SCHEMAS = {
  'config.schema.json': schemaOf(configSchema, 'edge-sweeper config'),
  'report.schema.json': schemaOf(reportSchema, 'edge-sweeper report'),
  'leaks.schema.json': schemaOf(leaksSchema, 'edge-sweeper report --since'),
};

if (import.meta.main) {
  for (const [name, schema] of Object.entries(SCHEMAS)) {
    writeFileSync(new URL(`../schemas/${name}`, import.meta.url), `${JSON.stringify(schema, null, 2)}\n`);
  }
}
