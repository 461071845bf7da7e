import test from "ava";
import Database from "better-sqlite3";
import { hostOf } from "../support/host.js";
import { noteOf } from "../support/notes.js";
import { createAuthenticator, createVisitor, signInOwner } from "../support/passkey.js";
import { refused } from "../support/refusal.js";
import { startServer } from "../support/server.js";

async function bootstrapWith(server, bootstrapCode) {
  const authenticator = createAuthenticator(server);
  const started = await server.root.admin.startBootstrap({ bootstrapCode });
  await server.root.admin.finishBootstrap(authenticator.register(started));
  return createVisitor(server).signIn(authenticator);
}

test("a reset beside a running server ends every session, and the log does not fork", async (t) => {
  const server = await startServer(t);
  const owner = await signInOwner(server);
  const note = noteOf(server.root);
  const { checkpoint } = await note.push("before");

  const reset = await hostOf(t, server).json("reset-passkeys");
  t.is(reset.passkeys_removed, 1);
  await refused(t, owner.admin.listPasskeys({}), "unauthenticated");
  await note.push("after", undefined, { checkpoint });

  const again = await bootstrapWith(server, reset.bootstrap_code);
  t.is((await again.admin.listPasskeys({})).passkeys.length, 1);
  t.is(server.leaves().find(({ action }) => action === "passkey_reset").actor.kind, "host");
  t.false(JSON.stringify(server.leaves()).includes(reset.bootstrap_code));
});

test("a reset works on a database that lacks the passkey tables", async (t) => {
  const server = await startServer(t);
  await server.restart(async () => {
    const db = new Database(server.dbPath);
    db.exec("DROP TABLE sessions; DROP TABLE passkeys; DROP TABLE bootstrap_code").close();
    t.like(await hostOf(t, server).json("reset-passkeys"), { passkeys_removed: 0 });
  });
  t.truthy(await signInOwner(server));
});
