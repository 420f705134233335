/** The caller's input is wrong. The message names the cause and the fix, and is shown without a stack. */
export class UsageError extends Error {
  override name = 'UsageError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
