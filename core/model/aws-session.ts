interface AwsCredentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
  readonly expiration?: Date;
}

/**
 * Spreads into the options of every AWS client. Left empty, each client signs in by itself. The CLI fills it for a
 * profile with MFA, whose code is good for one sign-in only.
 */
export const awsSession: { credentials?: () => Promise<AwsCredentials> } = {};
