export default {
  files: ["dist/test/release/programs/*.test.js"],
  // The first file builds the release, and the others find it built.
  concurrency: 1,
  serial: true,
  timeout: "10m",
  workerThreads: false,
};
