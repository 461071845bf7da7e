import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { readConfig } from "../../src/server/config.js";
import { readWorkerConfig } from "../../src/worker/config.js";
import { output, testWith } from "../support/programs.js";
import { startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";

testWith(
  "docker-compose",
  "compose publishes only Caddy, and gives each service its own secrets",
  async (t, compose) => {
    const HOME = tempDir(t);
    const config = (env) =>
      output(
        compose,
        ["-f", "deploy/compose.yaml", "--env-file", "/dev/null", "config", "--format", "json"],
        {
          env: { HOME, ...env },
        },
      );
    const servicesFor = async (env) =>
      JSON.parse(await config({ RECALL_DOMAIN: "recall.example.com", ...env })).services;
    await t.throwsAsync(config({}), { message: /RECALL_DOMAIN.*set it in .env/ });
    t.deepEqual(Object.keys(await servicesFor({})), ["caddy", "recall"]);

    const services = await servicesFor({ COMPOSE_PROFILES: "worker,litestream", ANTHROPIC_API_KEY: "dummy" });
    const having = (holds) => Object.keys(services).filter((name) => holds(services[name]));
    t.deepEqual(
      having(({ ports }) => ports),
      ["caddy"],
    );
    t.deepEqual(
      having(({ environment }) => environment.ANTHROPIC_API_KEY),
      ["worker"],
    );
    t.deepEqual(
      having(({ volumes }) => volumes.some(({ source }) => source === "data")),
      ["litestream", "recall"],
    );
    t.like(readConfig(services.recall.environment), {
      publicUrl: "https://recall.example.com",
      trustedIpHeader: "x-forwarded-for",
    });
    t.is(readWorkerConfig(services.worker.environment).url, "http://recall:8787");
  },
);

testWith(
  "systemd-analyze",
  "systemd accepts the unit, and rates its exposure 2 of 10 or less",
  async (t, analyze) => {
    const unit = join(tempDir(t), "recall.service");
    // It also checks that the command is installed.
    const text = readFileSync("deploy/recall.service", "utf8");
    writeFileSync(unit, text.replace("ExecStart=recall-server", `ExecStart=${process.execPath}`));

    t.notRegex(await output(analyze, ["verify", unit]), /recall\.service/);
    await t.notThrowsAsync(output(analyze, ["security", "--offline=true", "--threshold=20", unit]));
  },
);

test("the image's health check passes while the server answers, and fails after", async (t) => {
  const dockerfile = readFileSync("deploy/Dockerfile", "utf8").replaceAll("\\\n", "");
  const [, command] = /^HEALTHCHECK .*? CMD (.*)$/m.exec(dockerfile);
  const server = await startServer(t);
  const env = { PATH: join(process.execPath, ".."), RECALL_PORT: new URL(server.url).port };

  await t.notThrowsAsync(output("/bin/sh", ["-c", command], { env }));
  await server.stop();
  await t.throwsAsync(output("/bin/sh", ["-c", command], { env }), { code: 1 });
});
