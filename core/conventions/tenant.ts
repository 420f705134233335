/** The nearest name that `--project` accepts and that the store can file. */
export function tenantNamed(text: string): string {
  const words = text.toLowerCase().slice(0, 200).split('.');
  const labels = words.map((word) => word.replace(/[^-a-z0-9]+/g, '-').replace(/^-+|-+$/g, ''));
  return labels.filter(Boolean).join('.') || 'unnamed';
}
