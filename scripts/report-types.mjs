// The source infers the report's types from zod, which the package does not bring. These come from its JSON Schema.

/**
 * @typedef {object} Schema
 * @property {string | string[]} [type]
 * @property {unknown} [const]
 * @property {unknown[]} [enum]
 * @property {Schema[]} [anyOf]
 * @property {Schema} [items]
 * @property {Record<string, Schema>} [properties]
 * @property {Schema | boolean} [additionalProperties]
 * @property {string[]} [required]
 * @property {string} [description]
 */

/** @type {Record<string, string>} */
const SIMPLE = { string: 'string', number: 'number', integer: 'number', boolean: 'boolean', null: 'null' };

/**
 * @param {Schema} schema
 * @returns {string}
 */
function typeOf(schema, indent = '') {
  const { type, anyOf, items, properties, additionalProperties, required = [] } = schema;
  const values = 'const' in schema ? [schema.const] : schema.enum;
  if (values) return values.map((value) => JSON.stringify(value)).join(' | ');
  const options = Array.isArray(type) ? type.map((each) => ({ ...schema, type: each })) : anyOf;
  if (options) return options.map((option) => typeOf(option, indent)).join(' | ');
  const simple = SIMPLE[String(type)];
  if (simple) return simple;
  if (items) return `Array<${typeOf(items, indent)}>`;
  if (properties) {
    const inner = `${indent}  `;
    const lines = Object.entries(properties).flatMap(([key, property]) => [
      ...(property.description ? [`${inner}/** ${property.description} */`] : []),
      `${inner}${key}${required.includes(key) ? '' : '?'}: ${typeOf(property, inner)};`,
    ]);
    return ['{', ...lines, `${indent}}`].join('\n');
  }
  if (typeof additionalProperties === 'object') return `Record<string, ${typeOf(additionalProperties, indent)}>`;
  throw new Error(`The report's schema has a shape with no TypeScript type yet: ${JSON.stringify(schema)}`);
}

/** @param {Schema} schema */
export function reportTypes(schema) {
  return `export interface Report ${typeOf(schema)}\n\nexport type Finding = Report['findings'][number];\n`;
}
