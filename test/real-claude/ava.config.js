export default {
  files: ["dist/test/real-claude/*.test.js"],
  // The first run downloads Claude Code. One file at a time, so that only one does.
  timeout: "10m",
  concurrency: 1,
  workerThreads: false,
};
