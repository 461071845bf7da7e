const failure = (code) => Object.assign(new Error(code), { code });

/** A `Disk` in memory, which can follow the rules of macOS or Windows. `files` holds text or bytes by name. */
export function createMemoryDisk({ ignoresCase = false, windowsNames = false } = {}) {
  const files = new Map();
  const staged = new Map();
  /** Files and folders that cannot be read. */
  const unreadable = new Set();

  const fold = (name) => (ignoresCase ? name.toLowerCase().normalize("NFC") : name);
  const find = (name) =>
    files.has(name) ? name : [...files.keys()].find((other) => fold(other) === fold(name));

  function read(name) {
    if (unreadable.has(name)) throw failure("EACCES");
    return find(name) === undefined ? undefined : Buffer.from(files.get(find(name)));
  }

  return {
    files,
    unreadable,
    rules: { ignoresCase, windowsNames },
    read,
    info: (name) => ({ size: read(name).length, modifiedAt: 0, touchedAt: 0, isFresh: false }),
    openForWriting: () => new Set(),
    switchedAt: () => undefined,
    keep() {},
    list(folder) {
      if (unreadable.has(folder)) throw failure("EACCES");
      const prefix = folder && `${folder}/`;
      const rests = [...files.keys()]
        .filter((name) => name.startsWith(prefix))
        .map((name) => name.slice(prefix.length));
      const kinds = new Map(
        rests.map((rest) => [rest.split("/")[0], rest.includes("/") ? "folder" : "file"]),
      );
      return [...kinds].map(([name, kind]) => ({ name, kind }));
    },
    remove: (name) => void files.delete(find(name)),
    setAside(name) {
      files.delete(find(name));
      return `aside/${name}`;
    },
    stage: async (id, content) => void staged.set(id, content),
    staged: () => [...staged.keys()],
    commit(id, name) {
      if (windowsNames && /[?:]|^aux\./.test(name)) throw new Error(`${name} must never reach Windows`);
      files.set(find(name) ?? name, staged.get(id));
      staged.delete(id);
    },
    discard: (id) => void staged.delete(id),
  };
}
