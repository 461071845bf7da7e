// The folders that cover the most in a second: the rules for notes, from the engine down to the store, in one process.
const FOLDERS = ["jobs", "merge", "protocol", "simulation", "store", "sync"];

export default {
  files: ["dist/test/*.test.js", ...FOLDERS.map((folder) => `dist/test/${folder}/*.test.js`)],
  environmentVariables: { RECALL_SEEDS: "1-10" },
  timeout: "1m",
  workerThreads: false,
};
