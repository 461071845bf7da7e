import { bearer, checkCredentialPlace } from "./bearer.js";
import { openFetchConnection } from "./fetch-connection.js";
import { type ClientOptions, type RecallClient, withProjects } from "./recall.js";
import { parseServerUrl } from "./server-url.js";
import { createServices, type ServiceOptions } from "./services.js";

export * from "./shared.js";

export interface RecallClientOptions extends ServiceOptions, ClientOptions {
  /** Not needed for health or discovery. Whoever can open the page can read the token, so give it narrow limits. */
  credential?: { token: string | undefined };
}

/** The SDK over `fetch`. A page on another origin than the server's must be in its `RECALL_CORS_ORIGINS`. */
export function createRecallClient(options: RecallClientOptions): RecallClient {
  checkCredentialPlace(options);
  const { credential } = options;
  const url = parseServerUrl(options.url, options);
  if (credential && "privateKey" in credential)
    throw new TypeError("recall-sync/web does not sign requests; give it a token");
  const connection = openFetchConnection(url, credential && bearer(credential.token));
  return withProjects(createServices(connection, options), options);
}
