// Runs on a thread of its own, so that the server can say how far it is. It posts each format that it starts on.
import { parentPort, workerData } from "node:worker_threads";
import { openDatabase } from "./database.js";

openDatabase(workerData, { onMigration: (format) => parentPort?.postMessage(format) }).close();
