export default {
  files: ["dist/test/windows/*.test.js"],
  // Wine takes a while to make its drive, and a second or so to start each program.
  timeout: "5m",
  workerThreads: false,
};
