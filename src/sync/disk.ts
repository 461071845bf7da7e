export interface DiskRules {
  /** `API.md` and `api.md` are one file. */
  ignoresCase: boolean;
  /** Names such as `aux.md` and `why?.md` cannot exist. */
  windowsNames: boolean;
}

export interface Entry {
  name: string;
  /** `other` is a symbolic link, a pipe or the like. */
  kind: "file" | "folder" | "other";
}

export interface FileInfo {
  size: number;
  /** The same hint means the same bytes. Missing if the file changed too recently for that to be certain. */
  hint?: string;
}

/**
 * One directory of notes. Names are relative to it, with `/`. A failure throws, and is never reported as absence.
 * No method follows a symbolic link inside the directory.
 */
export interface Disk {
  rules: DiskRules;
  /** The directory itself is "", and is empty if it does not exist. */
  list(folder: string): Entry[];
  info(name: string): FileInfo;
  /** Undefined if there is nothing of that name. */
  read(name: string): Buffer | undefined;
  remove(name: string): void;
  /** Moves a file out of the directory, and says where to. */
  setAside(name: string): string;

  /** Puts a text durably on the disk, under a hidden name. */
  stage(id: string, content: string): Promise<void>;
  /** The ids that were staged, and neither committed nor discarded. */
  staged(): string[];
  /** Makes a staged text the file of that name, atomically. */
  commit(id: string, name: string): void;
  discard(id: string): void;
}
