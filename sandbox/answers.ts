type Written = Record<string, unknown>;

/**
 * A config with an answer to each question that a sweep would ask: members are not checked, the loss of Secret data is
 * accepted, and every project is this upstream's. The config's own answers stand.
 */
export function withAnswers(config: Written): Written {
  return {
    ...config,
    members: config.members ?? false,
    backup: { secrets: false, ...(config.backup as object) },
    projects: { include: ['*'], ...(config.projects as object) },
  };
}
