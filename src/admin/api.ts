import { Code, ConnectError, createClient, type Interceptor } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { AdminService, type GetSessionResponse } from "../../gen/recall/v1/admin_service_pb.js";
import { AuditService } from "../../gen/recall/v1/audit_service_pb.js";
import { EnrollmentService } from "../../gen/recall/v1/enrollment_service_pb.js";
import { JobService } from "../../gen/recall/v1/job_service_pb.js";
import { PeopleService } from "../../gen/recall/v1/people_service_pb.js";
import { StatusService } from "../../gen/recall/v1/status_service_pb.js";
import { SyncService } from "../../gen/recall/v1/sync_service_pb.js";
import { notify } from "./components/notices.js";
import { explain, reasonOf } from "./errors.js";
import { sharedValue } from "./shared-value.js";

/** The server that served this page, with any prefix that a proxy adds. */
export const SERVER_URL = new URL(".", location.href).href.replace(/\/$/, "");

/** What this page's writes are stored under. */
export const SOURCE_ENV = "admin page";

const TIMEOUT_MS = 30_000;
/** For a stream, which stays open as long as its view does. */
export const NO_TIMEOUT = 0;

const TOKEN_KEY = "recall-token";

/** The token that signed this tab in, if one did. It is forgotten when the tab closes. */
export const token = sharedValue(sessionStorage.getItem(TOKEN_KEY));

/** What the server last said of this browser's session. */
export const sessionStatus = sharedValue<GetSessionResponse | undefined>(undefined);

/** Why the server turned this tab away, for as long as it stays signed out. */
export const signedOutBecause = sharedValue<string | undefined>(undefined);

export function setToken(value: string | null): void {
  if (value === null) sessionStorage.removeItem(TOKEN_KEY);
  else sessionStorage.setItem(TOKEN_KEY, value);
  token.set(value);
}

export const isSignedIn = () => Boolean(token.get() || sessionStatus.get()?.session);

const transportWith = (...interceptors: Interceptor[]) =>
  createConnectTransport({ baseUrl: SERVER_URL, defaultTimeoutMs: TIMEOUT_MS, interceptors });

/** For the calls that sign a browser in. Unlike `api`, it adds no token or CSRF header to them. */
export const signInApi = createClient(AdminService, transportWith());

const SESSION_ENDS: Record<string, string> = {
  idle: "You were signed out after 12 hours without use.",
  expired: "You were signed out, because a session lasts 30 days.",
  other_browser: "You were signed out from another browser.",
  passkey_removed: "You were signed out, because the passkey that you signed in with was removed.",
  host: "You were signed out, because the server's passkeys were reset or its database was restored.",
  unknown: "You were signed out, in another tab or because this browser dropped its cookie.",
};

/** Checks are numbered, so that a late answer about an ended session is not taken for news of the next. */
const checks = { asked: 0, heard: 0 };

/** Asks the server about this browser's session. */
export async function checkSession(): Promise<void> {
  const number = ++checks.asked;
  const status = await signInApi.getSession({});
  if (number < checks.heard) return;
  checks.heard = number;
  const lost = status.session ? undefined : sessionStatus.get()?.session;
  // The browser drops the cookie at that very time, so the server cannot say so.
  const hasExpired = lost && Date.parse(lost.expiresAt) <= Date.now();
  const end = status.sessionEnded ?? (hasExpired ? "expired" : lost && "unknown");
  if (end && !token.get()) signedOutBecause.set(SESSION_ENDS[end]);
  sessionStatus.set(status);
}

function dropToken(refused: string, refusal: unknown): void {
  // The refusal may come after the reader has signed in with another.
  if (token.get() !== refused) return;
  if (sessionStatus.get()?.session)
    notify(`${explain(refusal)} Until then, this tab uses your passkey's session.`);
  else signedOutBecause.set(explain(refusal));
  setToken(null);
}

const withCredential: Interceptor = (next) => async (request) => {
  const [bearer, csrfToken = ""] = [token.get(), sessionStatus.get()?.csrfToken];
  if (bearer) request.header.set("authorization", `Bearer ${bearer}`);
  else request.header.set("x-recall-csrf", csrfToken);
  try {
    return await next(request);
  } catch (error) {
    if (ConnectError.from(error).code !== Code.Unauthenticated && reasonOf(error) !== "csrf_mismatch")
      throw error;
    if (bearer) dropToken(bearer, error);
    // The refusal is what the caller must hear of, even if this call fails too.
    else await checkSession().catch(() => {});
    // A sign-in in another tab replaces the cookie, and with it the CSRF token.
    const renewed = sessionStatus.get()?.csrfToken;
    if (bearer || !renewed || renewed === csrfToken || request.stream) throw error;
    request.header.set("x-recall-csrf", renewed);
    return next(request);
  }
};

const transport = transportWith(withCredential);

export const api = {
  admin: createClient(AdminService, transport),
  audit: createClient(AuditService, transport),
  enrollment: createClient(EnrollmentService, transport),
  jobs: createClient(JobService, transport),
  people: createClient(PeopleService, transport),
  status: createClient(StatusService, transport),
  sync: createClient(SyncService, transport),
};
