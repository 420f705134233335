import type { Convention } from '../model/convention.ts';

/** The same convention, but all that it finds waits for `approve`. */
export function withApproval(convention: Convention): Convention {
  const reason = `The convention "${convention.name}" removes only what is approved, until the config gives it "remove: auto".`;
  return {
    ...convention,
    attribute(object, around) {
      const attribution = convention.attribute(object, around);
      if (!attribution || 'unattributed' in attribution || attribution.needsApproval) return attribution;
      return { ...attribution, needsApproval: reason, isApprovalBlanket: true };
    },
  };
}
