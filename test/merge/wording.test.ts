import test from "ava";
import { assertNotes } from "./notes.js";

/** Base, stored and incoming: together the edits would say what nobody wrote. */
const SPLICES = [
  ["最多重试三次。", "最多重试十三次。", "最多重试五次。"],
  ["最多重试三百五十次。", "最多重试四百五十次。", "最多重试三百六十次。"],
  ["重试３次", "重试１３次", "重试５次"],
  ["ลองใหม่สามร้อยห้าสิบครั้ง", "ลองใหม่สี่ร้อยห้าสิบครั้ง", "ลองใหม่สามร้อยหกสิบครั้ง"],
  ["أعد ٣ مرات", "أعد ١٣ مرات", "أعد ٥ مرات"],
  ["३ बार", "१३ बार", "५ बार"],
  ["삼백 오십 번", "사백 오십 번", "삼백 육십 번"],
  ["Wait 1.5 s.", "Wait 2.5 s.", "Wait 1.7 s."],
  ["At most 1 000 000 rows.", "At most 2 000 000 rows.", "At most 1 000 500 rows."],
  ["Hold 5 minutes.", "Hold 10 minutes.", "Hold 5 hours."],
  ["Costs $5 a month.", "Costs €5 a month.", "Costs $7 a month."],
  ["Use 5 to 10 workers.", "Use 8 to 10 workers.", "Use 5 to 7 workers."],
  ["Looks 👍", "Looks 👍🏽", "Looks 👎"],
  ["Use tabs.", "Use hard tabs.", "Use soft tabs."],
  ["Deploy on Tuesdays.", "Never deploy on Tuesdays.", "Deploy on Fridays."],
  ["Do not push to main.", "Do push to main.", "Do not push to release."],
  [
    "Run `kubectl get pods -n staging`",
    "Run `kubectl delete pods -n staging`",
    "Run `kubectl get pods -n prod`",
  ],
  ["- [ ] Deploy to staging", "- [x] Deploy to staging", "- [ ] Deploy to production"],
  ["- [ ] Ship it", "- [ ] Ship it on Friday", "- [x] Ship it"],
  ["- Deploy from main today", "- ~~Deploy from main today~~", "- Deploy from release today"],
  ["Retry.", "Retry. Wait 5 s first.", "Retry. Wait 9 s first."],
];

for (const [base, stored, incoming] of SPLICES) {
  test(`"${stored}" and "${incoming}" are not spliced`, (t) =>
    assertNotes(t, base, stored, incoming, `«${stored}‖${incoming}»`));
}

const WORD_MERGES = [
  [
    "Use npm. Ship on Monday.",
    "~~Use npm.~~ Ship on Monday.",
    "Use npm. Ship on Friday.",
    "~~Use npm.~~ Ship on Friday.",
  ],
  ["Run `a b` then `c d`.", "Run `a x` then `c d`.", "Run `a b` then `c y`.", "Run `a x` then `c y`."],
  [
    "Deploy on Tuesdays from main.",
    "Deploy on Fridays from main.",
    "Deploy on Tuesdays from release.",
    "Deploy on Fridays from release.",
  ],
  ["周二从主分支部署。", "周五从主分支部署。", "周二从发布分支部署。", "周五从发布分支部署。"],
  ["Use tabs.", "Use tabs. Lint first.", "Use tabs. Do not push.", "Use tabs. Lint first. Do not push."],
  [
    "Push often. Test on Linux.",
    "Never push often. Test on Linux.",
    "Push often. Test on macOS.",
    "Never push often. Test on macOS.",
  ],
];

for (const notes of WORD_MERGES) test(`edits merge to "${notes[3]}"`, (t) => assertNotes(t, ...notes));

const VERSIONS = [
  ["- The cache lasts 7 days on main.", "The cache lasts 30 days on main."],
  ["The cache lasts 7 days on main.", "1. The cache lasts 30 days on main."],
  [
    "The cache lasts 7 days on main. Clear it with make clean.",
    "The cache lasts 30 days on main. Ask first before touching anything.",
  ],
  ["- User prefers tabs", "- User prefers spaces"],
  ["- pnpm is the package manager", "- yarn is the package manager"],
  ["- Decision: use Postgres", "- Decision: use MySQL"],
  ["- Run `pnpm test` before committing", "- Run `npm test` before committing"],
  ["- Use `make build` to ship", "- Use `make deploy` to ship"],
  ["- See docs/api.md for the API", "- See docs/http.md for the API"],
  ["- Put built files in dist/", "- Put built files in out/"],
  ["- Set LOG_LEVEL to debug", "- Set LOG_LEVEL to info"],
  ["The cache lasts 7 days on main.", "The cache lasts 30 days on main."],
  ["Deploy on Tuesdays from main.", "Deploy on Fridays from release."],
  ["- Always install with npm", "- Always install with pnpm"],
  ["Deploy on Tuesdays", "Deploy on Fridays"],
  ["Install with npm.", "Install with pnpm."],
  ["- Use tabs", "- Never use tabs"],
  ["- [ ] Ship it", "- [x] Ship it"],
  ["- Deploy on Fridays.", "- Deploy on Fridays only after a review."],
  ["- 3 retries are allowed", "- 5 retries are allowed"],
  ["**Owner:** Platform", "**Owner:** Payments"],
  ["The default target is staging.", "The default target is production."],
  ["缓存保留七天。", "缓存保留三十天。"],
  ["캐시는 7일 동안 유지됩니다.", "캐시는 30일 동안 유지됩니다."],
  ["- [Cache](cache.md) — lasts 7 days", "- [Cache](cache.md) — lasts 30 days"],
  ["```¶npm test --slow¶```", "```¶npm test --fast¶```"],
  ["## Deploy¶Deploy on Tuesdays from main.", "## Deployment¶Deploy on Fridays from main."],
];

for (const [stored, incoming] of VERSIONS) {
  test(`"${stored}" and "${incoming}" clash, however they arrive`, (t) => {
    const clash = `«${stored}‖${incoming}»`;
    for (const base of [undefined, ""]) assertNotes(t, base, stored, incoming, clash);
    assertNotes(t, "Intro.", `Intro.¶¶${stored}`, `Intro.¶¶${incoming}`, `Intro.¶¶${clash}`);
  });
}

const DIFFERENT = [
  ["- Do not edit files in dist/", "- Do not edit files in vendor/"],
  ["- Run `pnpm test` before committing", "- Run `pnpm lint` before committing"],
  ["- Use `make build` to build", "- Use `make test` to test"],
  ["- Set DATABASE_URL in .env", "- Set REDIS_URL in .env"],
  ["- See docs/api.md for the API", "- See docs/db.md for the schema"],
  ["- Decision: use Postgres", "- Decision: no default exports"],
  ["line 1", "line 2"],
  ["- Fixed in ticket 12 last week", "- Fixed in ticket 13 last week"],
  ["added on machine A", "added on machine B"],
  ["Run the linter.", "Run the tests."],
  ["Remember t1", "Remember t2"],
  ["from the laptop", "from the desktop"],
  ["- Staging runs on port 80", "- Production runs on port 81"],
  ["- Deploy to staging with make deploy", "- Deploy to production with make deploy"],
  ["- The API listens on port 8080", "- The worker listens on port 8080"],
  ["- 2026-01-02: deployed the API to prod", "- 2026-01-03: deployed the API to prod"],
  ["- [Kiln](kiln.md) — how we set it up", "- [Wheel](wheel.md) — how we set it up"],
  ["Note: lint first", "Note: ask twice"],
  ["Shard 1 is full now¶Shard 2 is full now", "Shard 3 is full now"],
];

for (const [stored, incoming] of DIFFERENT) {
  test(`"${stored}" and "${incoming}" both stay`, (t) => {
    for (const base of [undefined, ""]) assertNotes(t, base, stored, incoming, `${stored}¶${incoming}`);
  });
}

/** Title, then stored, incoming and expected. */
const WITHOUT_BASE = [
  ["a title alone heads the other side's lines", "# Memory", "more", "# Memory¶more"],
  ["the only title heads both sides' lines", "- s", "# Memory¶¶- i", "# Memory¶¶- s¶- i"],
  ["a bullet does not make a line another", "- Use pnpm.", "Use pnpm.", "- Use pnpm."],
  [
    "a line keeps the bullet that either side gave it",
    "Use pnpm.",
    "- Use pnpm.¶  - always",
    "- Use pnpm.¶  - always",
  ],
  [
    "titles that name two places stay two sections",
    "# Staging¶Port: 80",
    "# Production¶Port: 81",
    "# Staging¶Port: 80¶# Production¶Port: 81",
  ],
  [
    "versions clash under two underlined titles",
    "A¶===¶Port: 80",
    "B¶===¶Port: 81",
    "«A¶===‖B¶===»¶«Port: 80‖Port: 81»",
  ],
  [
    "versions clash under two titles",
    "# Cache¶¶It lasts 7 days.",
    "# CI¶¶It lasts 30 days.",
    "«# Cache‖# CI»¶¶«It lasts 7 days.‖It lasts 30 days.»",
  ],
  [
    "versions clash under one side's title",
    "# Cache¶¶It lasts 7 days.",
    "It lasts 30 days.",
    "# Cache¶¶«It lasts 7 days.‖It lasts 30 days.»",
  ],
  [
    "versions clash in one section under two titles",
    "# A¶## Build¶- It lasts 7 days",
    "# B¶## Build¶- It lasts 30 days",
    "«# A‖# B»¶## Build¶«- It lasts 7 days‖- It lasts 30 days»",
  ],
  [
    "two sections whose code shares a line stay whole",
    "## Unit¶```sh¶npm ci¶npm test¶```",
    "## Browser¶```sh¶npm ci¶npx playwright test¶```",
    "## Unit¶```sh¶npm ci¶npm test¶```¶## Browser¶```sh¶npm ci¶npx playwright test¶```",
  ],
  [
    "versions in two sections are two facts",
    "## A¶The cache lasts 7 days.",
    "## B¶The cache lasts 30 days.",
    "## A¶The cache lasts 7 days.¶## B¶The cache lasts 30 days.",
  ],
  [
    "versions clash wherever they are in a list",
    "- It lasts 7 days¶- a",
    "- a¶- It lasts 30 days",
    "«- It lasts 7 days‖- It lasts 30 days»¶- a",
  ],
  ["underlined headings that only start alike are both kept", "A¶---¶s", "A¶B¶---¶i", "A¶---¶s¶¶A¶B¶---¶i"],
  ["one section pools its lines", "## A¶¶- a¶- s", "## A¶¶- a¶- i", "## A¶¶- a¶- s¶- i"],
  [
    "two procedures are not interleaved",
    "1. Build¶2. Push it¶3. Tag",
    "1. Build¶2. Ask first¶3. Tag",
    "1. Build¶«2. Push it‖2. Ask first»¶3. Tag",
  ],
  [
    "rows of one name clash, and others are kept",
    "| k | v |¶|-|-|¶| a | 1 |¶| b | 2 |",
    "| k | v |¶|-|-|¶| a | 5 |¶| c | 2 |",
    "| k | v |¶|-|-|¶«| a | 1 |‖| a | 5 |»¶| b | 2 |¶| c | 2 |",
  ],
  [
    "an old copy of a script adds nothing",
    "```¶cd app¶make¶```",
    "```¶cd app¶make clean¶make¶```",
    "```¶cd app¶make clean¶make¶```",
  ],
  [
    "lines that a newer copy filed under headings are there once",
    "- a¶- b¶- z",
    "## X¶- a¶## Y¶- b",
    "- z¶## X¶- a¶## Y¶- b",
  ],
  [
    "a note with two titles is not doubled",
    "# Kiln¶- a¶- b¶- s",
    "# Oven¶- a¶- b¶- i",
    "«# Kiln‖# Oven»¶- a¶- b¶- s¶- i",
  ],
];

for (const [title, ...notes] of WITHOUT_BASE)
  test(`with no base, ${title}`, (t) => assertNotes(t, undefined, ...notes));
