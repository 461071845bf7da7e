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

    const services = await servicesFor({
      COMPOSE_PROFILES: "worker,offsite,litestream",
      ANTHROPIC_API_KEY: "dummy",
    });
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
      ["litestream", "offsite", "recall"],
    );
    // Compose would not replace a container for a change to a mounted file.
    t.deepEqual(
      having(({ volumes }) => volumes.some(({ type }) => type === "bind")),
      [],
    );
    const dockerfile = readFileSync("deploy/Dockerfile", "utf8");
    for (const { build } of Object.values(services)) t.true(dockerfile.includes(` AS ${build.target}\n`));
    const sent = readFileSync("deploy/Dockerfile.dockerignore", "utf8").split("\n");
    for (const [, path] of dockerfile.matchAll(/^COPY (deploy\S+)/gm)) t.true(sent.includes(`!${path}`));
    t.true(JSON.parse(await config({ RECALL_DOMAIN: "a" })).networks.default.enable_ipv6);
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

    t.regex(text, /^Restart=always$/m);
    t.notRegex(await output(analyze, ["verify", unit]), /recall\.service/);
    await t.notThrowsAsync(output(analyze, ["security", "--offline=true", "--threshold=20", unit]));
  },
);

testWith("systemd-analyze", "systemd accepts the units of the off-site copy", async (t, analyze) => {
  const dir = tempDir(t);
  const units = ["recall-offsite.service", "recall-offsite.timer"].map((name) => {
    const text = readFileSync(join("deploy", name), "utf8");
    writeFileSync(join(dir, name), text.replace("ExecStart=recall-offsite", `ExecStart=${process.execPath}`));
    return join(dir, name);
  });
  t.notRegex(await output(analyze, ["verify", ...units]), /recall-offsite/);
});

test("the image's health check passes while the server answers, and fails after", async (t) => {
  const dockerfile = readFileSync("deploy/Dockerfile", "utf8").replaceAll("\\\n", "");
  const [, command] = /^HEALTHCHECK .*? CMD (.*)$/m.exec(dockerfile);
  const server = await startServer(t);
  const env = { PATH: join(process.execPath, ".."), RECALL_PORT: new URL(server.url).port };

  await t.notThrowsAsync(output("/bin/sh", ["-c", command], { env }));
  await server.stop();
  await t.throwsAsync(output("/bin/sh", ["-c", command], { env }), { code: 1 });
});
