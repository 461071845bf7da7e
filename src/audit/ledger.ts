import type { Grant } from "../protocol/people.js";
import type { Roster } from "../protocol/reach.js";
import type { Actor, JobState, Leaf, LeafLimits, Scope } from "./leaf.js";
import { must } from "./violation.js";

// Fields are named as the store's rows are, so that `recall-server check` can compare the two.

export interface PersonFacts {
  grant: Grant;
  joined: boolean;
  removed: boolean;
}

export interface CredentialFacts {
  person?: string;
  limits?: LeafLimits;
  revoked?: boolean;
}

export interface DeviceFacts extends CredentialFacts {
  name: string;
  scope: Scope;
  publicKey: string;
  ephemeral: boolean;
  authkeyId?: string;
}

export interface AuthkeyFacts extends CredentialFacts {
  tag: string;
  ephemeral: boolean;
  maxDevices: number;
}

export interface TokenFacts extends CredentialFacts {
  name: string;
  scope: Scope;
  expiresAt: string;
}

export interface JobFacts {
  kind: "merge" | "evaluate";
  /** Both are empty in an evaluation. */
  projectKey: string;
  filePath: string;
  state: JobState;
  attempt: number;
  /** The device or token that holds the lease. Missing when the server does. */
  holder?: string;
  /** The file's hashes before and after the push that queued the job. Missing if no push did, or after a retry. */
  texts?: { before: string; after: string };
}

export interface FileFacts {
  deleted: boolean;
  /** Missing in a tombstone. */
  sha256?: string;
  seq: number;
  /** Its history has at least this many. */
  versions: number;
  /** It came from a snapshot or an import, maybe with a history that this log never saw. */
  hasOutsideHistory: boolean;
}

export interface ProjectFacts {
  files: Map<string, FileFacts>;
  remotes: Set<string>;
}

interface FileSubject {
  project_key: string;
  file_path: string;
}

export const personOf = (actor: Actor) => ("person" in actor ? actor.person : undefined);

/** What the leaves so far say exists. Each action's `replay` checks its leaf against this, and then changes it. */
export class Ledger {
  readonly people = new Map<string, PersonFacts>();
  /** Every pattern that a grant has had. */
  readonly sharedPatterns = new Set<string>();
  readonly roster: Roster = {
    has: (name) => this.people.has(name),
    sharedPatterns: () => [...this.sharedPatterns],
  };
  readonly devices = new Map<string, DeviceFacts>();
  readonly authkeys = new Map<string, AuthkeyFacts>();
  readonly tokens = new Map<string, TokenFacts>();
  readonly passkeys = new Map<string, { name: string }>();
  /** Whether a code for adding the first passkey is outstanding. */
  hasBootstrapCode = false;
  /** The jobs that are not done. */
  readonly jobs = new Map<string, JobFacts>();
  /** The ids of swept devices and of jobs that are done. Nothing more is kept of them. */
  readonly ended = new Set<string>();
  /** Stays empty without `keepsProjects`: no rule reads it, and it grows with the notes. */
  readonly projects = new Map<string, ProjectFacts>();
  readonly retiredProjects = new Map<string, { renamedTo?: string }>();
  /** The hashes of erased texts, each with the last leaf that erased it. */
  readonly forgotten = new Map<string, number>();

  constructor(private readonly options: { keepsProjects?: boolean } = {}) {}

  introduce<Facts>(table: Map<string, Facts>, id: string, facts: Facts): void {
    must(!table.has(id) && !this.ended.has(id), `${id} was already introduced`);
    table.set(id, facts);
  }

  end(table: Map<string, unknown>, id: string): void {
    table.delete(id);
    this.ended.add(id);
  }

  /** The credential, which must exist and be unrevoked. */
  live<Facts extends CredentialFacts>(table: Map<string, Facts>, id: string): Facts {
    const facts = table.get(id);
    must(facts, `${id} ${this.ended.has(id) ? "was swept" : "was never introduced"}`);
    must(!facts.revoked, `${id} was revoked`);
    return facts;
  }

  /** The member, who must have been invited and not removed. */
  member(name: string): PersonFacts {
    const facts = this.people.get(name);
    must(facts && !facts.removed, `${name} ${facts ? "was removed" : "was never invited"}`);
    return facts;
  }

  liveDevicesOf(authkeyId: string): string[] {
    return [...this.devices]
      .filter(([, device]) => device.authkeyId === authkeyId && !device.revoked)
      .map(([id]) => id);
  }

  queueJob(id: string, file: FileSubject, more: Partial<JobFacts> = {}): void {
    const job = { projectKey: file.project_key, filePath: file.file_path, attempt: 0 };
    this.introduce(this.jobs, id, { ...job, kind: "merge", state: "queued", ...more });
  }

  /** The ids of the queued and leased jobs of a project, or of one of its files. */
  openJobs(projectKey: string, filePath?: string): string[] {
    return [...this.jobs]
      .filter(([, job]) => job.state !== "failed" && job.projectKey === projectKey)
      .filter(([, job]) => filePath === undefined || job.filePath === filePath)
      .map(([id]) => id);
  }

  moveJobs(from: FileSubject, toPath: string): void {
    for (const job of this.jobs.values()) {
      if (job.projectKey === from.project_key && job.filePath === from.file_path) job.filePath = toPath;
    }
  }

  project(projectKey: string): ProjectFacts {
    const project = this.projects.get(projectKey) ?? { files: new Map(), remotes: new Set() };
    if (this.options.keepsProjects) this.projects.set(projectKey, project);
    return project;
  }

  /** Records that leaf `seq` wrote or deleted a file. A host's leaf only states the row, and may add no version. */
  setFile(
    file: FileSubject & { stored_sha256: string; deleted?: boolean },
    { seq, actor }: Pick<Leaf, "seq" | "actor">,
  ): void {
    const { deleted = false } = file;
    const isByHost = actor.kind === "host";
    const { files } = this.project(file.project_key);
    const { versions = 0, hasOutsideHistory = isByHost } = files.get(file.file_path) ?? {};
    const sha256 = deleted ? undefined : file.stored_sha256;
    files.set(file.file_path, {
      deleted,
      sha256,
      seq,
      versions: versions + (isByHost ? 0 : 1),
      hasOutsideHistory,
    });
  }
}
