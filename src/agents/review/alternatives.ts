// What the review knows of the world: words of which a project picks one, and settings that it has side by side.
// Grammar finds the rest, so these need not be complete.

/** A line is a set. The result says whether two words are different members of one, with "a/b" as one member. */
function setsOf(lines: string) {
  const places = new Map<string, { set: number; member: string }[]>();
  for (const [set, line] of lines.trim().split("\n").entries()) {
    for (const member of line.trim().split(" "))
      for (const word of member.split("/")) places.set(word, [...(places.get(word) ?? []), { set, member }]);
  }
  const find = (word: string) => places.get(word) ?? places.get(word.replace(/s$/, "")) ?? [];
  return {
    has: (word: string) => find(word).length > 0,
    areApart: (one: string, other: string) =>
      find(one).some((a) => find(other).some((b) => a.set === b.set && a.member !== b.member)),
  };
}

/** Tools that do one job, and conventions that settle one question. */
export const CHOICES = setsOf(`
  npm pnpm yarn bun
  npx pnpx bunx
  node/node.js deno bun
  pip pipenv poetry uv conda pdm hatch
  maven/mvn gradle sbt bazel
  webpack vite rollup esbuild parcel turbopack rspack
  jest vitest mocha ava jasmine
  pytest unittest nose
  rspec minitest
  playwright cypress selenium puppeteer
  prettier biome dprint
  eslint biome oxlint tslint
  black ruff yapf autopep8
  flake8 ruff pylint
  mypy pyright
  react vue angular svelte
  django flask fastapi
  express fastify koa hono
  prisma drizzle typeorm sequelize knex
  postgres/postgresql mysql mariadb sqlite mongodb
  docker podman
  terraform opentofu pulumi cloudformation
  aws gcp azure
  heroku vercel netlify fly.io
  github gitlab bitbucket
  jira linear asana trello
  main master trunk develop
  merge rebase squash
  tab space
  lf crlf
  camelcase snake_case kebab-case pascalcase
  esm commonjs/cjs
  british american
  monday tuesday wednesday thursday friday saturday sunday
  january february march april may june july august september october november december
  hourly daily/nightly weekly monthly quarterly yearly/annually
  millisecond/ms second minute hour day week month year
  kb mb gb tb
`);

/** Two of these may each pick out some things ("small files", "large files"), but one thing is not both. */
export const OPPOSITES = setsOf(`
  short/brief/concise/terse long/detailed/verbose/thorough
  small large/big
  single double
  formal casual/informal
  light dark
  absolute relative
  named default
  public private
  required/mandatory optional
  allowed/permitted forbidden/banned/prohibited
  manual/manually automatic/automatically
  sync/synchronous async/asynchronous
  lowercase uppercase
  enable/enabled disable/disabled
  include/included exclude/excluded
  true false
  on off
`);

/** What holds in one of these says nothing of another. */
export const SETTINGS = setsOf(`
  production/prod staging/stage development/dev/local qa sandbox preview canary
  linux macos/mac windows wsl ios android
  web/frontend api/backend mobile desktop cli worker
  python typescript/javascript golang rust java kotlin swift ruby php
  eu/europe usa/america asia/apac
`);
