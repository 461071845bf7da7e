// Notes say how to set things up, and so are full of text that has a secret's form and is none. Each test here must be
// one that a random secret all but never passes: a note held by mistake costs a command, and a leak cannot be taken back.

/** What people write where the random part of a key would be. */
const FILLER = /x{4,}|0{6,}|your|here|example|sample|dummy|fake|placeholder|redacted|replace|changeme/gi;
/** In one case, or with a capital first. Four capitals without a vowel are part of a code. */
const WORD = /^(?![B-DF-HJ-NP-TV-XZ]{4})(?:[A-Z]?[a-z]{0,14}|[A-Z]{0,14})\d{0,4}$/;
/** Room for a prefix such as `AIzaSy`, and too little for a secret. */
const MAX_CHARACTERS_BESIDE_FILLER = 12;
/** `your-db-password`, `sk_test_YourStripeKey`. */
const YOURS = /^(?:[a-z]{1,10}[_-]){0,3}your[a-z_-]{1,60}$/i;
/** The keys in AWS's manuals, and those of Azure's storage and Cosmos DB emulators, are the same for everybody. */
const STOCK_KEY = /EXAMPLE|^Eby8vdM02xNOcqFl|^C2y6yDjf5\/R\+ob0N/;

/** Whether a key has nothing random in it, as in `xoxb-your-token` or `ghp_xxxxxxxx…`. */
export function isPlaceholderKey(key: string): boolean {
  const unfilled = key.replace(FILLER, "-");
  const random = unfilled.split(/[^A-Za-z0-9]+/).filter((piece) => !WORD.test(piece));
  const allowance = unfilled === key ? 0 : MAX_CHARACTERS_BESIDE_FILLER;
  return random.join("").length <= allowance || YOURS.test(key) || STOCK_KEY.test(key);
}

/** Words that stand for a password, and the defaults of common servers. A password may be several of them. */
const STOCK_WORDS = `
  password passwd pass pwd pw secret token key pat credentials? apikey
  your my the some a example sample dummy fake test(?:ing)? dev(?:elopment)? local demo default foo bar baz
  db database app api access personal auth oauth user(?:name)? admin root guest github gitlab ci job deploy proxy smtp
  here goes change replace insert enter with me it this redacted removed hidden masked omitted placeholder todo none
  postgres(?:ql)? pg mysql mariadb mongo(?:db)? redis rabbit(?:mq)? minio elastic neo4j cassandra oracle docker
`;
const STOCK = new RegExp(`^(?:(?:${STOCK_WORDS.trim().split(/\s+/).join("|")})[-_.]?){1,6}$`, "i");

const PLACEHOLDER_PASSWORDS = [
  STOCK,
  // Too short to be one.
  /^.{0,3}$/,
  // <password>, [password], {password}, {{ … }}, ${…}, $(…), #{…}, %(name)s, also escaped for Markdown, HTML or a URL.
  /^[\\$#%]{0,2}(?:[<[{(«‹]|&lt;|%3C).*(?:[>\]})»›]s?|&gt;|%3E)$/i,
  // The start of one that has a space in it, at which a parameter ends.
  /^(?:<[A-Za-z]+|\$?\{\{|\$\([\w-]+)$/,
  // $DB_PASS, $db_pass, $dbPass, $env:DB_PASS, %DB_PASS%, __DB_PASS__
  /^\\?\$(?:env:)?(?:[A-Z_][A-Z0-9_]*|[a-z_]+\d?|[A-Za-z][a-z]+(?:[A-Z][a-z]+)*)$/,
  /^(%|__)[A-Za-z_]+\1$/,
  // The name of a variable, without its sign.
  /^(?:[A-Z0-9]+[_-])+(?:PASSWORD|PASS|PWD|PW|SECRET|TOKEN|KEY|PAT|HERE)$/,
  YOURS,
  // Masked, wholly or in part.
  /^[*x.•●#_?\\-]+$|\*{3}|\.{3}|…|x{5}/i,
];

/** Whether what stands in a password's place is a name for one, a mask, or a default that everybody knows. */
export function isPlaceholderPassword(password: string): boolean {
  const unquoted = password.replace(/^'(.*)'$/, "$1");
  return PLACEHOLDER_PASSWORDS.some((pattern) => pattern.test(unquoted));
}

/** This machine, a container's name, or a name that is set aside for tests and manuals. */
const DEVELOPMENT_HOST =
  /^(?:[^.]+|127\.[\d.]+|0\.0\.0\.0|host\.docker\.internal|.*\.(?:localhost|local)|(?:.*\.)?example\.(?:com|org|net))\.?$/i;
const WEAK_WORDS = /super|top|very|strong|secure|p[@a]ssw0rd|123(?:4(?:56?)?)?|1?!?$/gi;

/** Whether it is a login such as `kiln:kiln_dev@localhost` or `root:password123@db`. Elsewhere those may be real. */
export function isDevelopmentLogin(user: string, password: string, host: string): boolean {
  const rest = password
    .replace(user, "")
    .replace(WEAK_WORDS, "")
    .replace(/^[-_.!]+|[!@]+$/g, "");
  return DEVELOPMENT_HOST.test(host) && (rest === "" || STOCK.test(rest));
}
