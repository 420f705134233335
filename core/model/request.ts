/** The NetworkContexts that a Network has in one edge namespace. */
export interface NetworkScope {
  readonly namespace: string;
  readonly name: string;
}

/** With neither field, everything. */
export interface Scope {
  readonly projects?: readonly string[] | undefined;
  readonly networks?: readonly NetworkScope[] | undefined;
}
