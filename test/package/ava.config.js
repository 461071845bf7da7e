export default {
  files: ["dist/test/package/*.test.js"],
  // Each install compiles SQLite, and the one from git does so twice.
  timeout: "20m",
  workerThreads: false,
};
