import { type Finding, findingAt } from "./finding.js";
import { isPlaceholderKey } from "./placeholders.js";

/**
 * The keys that secretlint does not know, or knows only some forms of, by the name that a person is told. A group called
 * `key` marks the secret part, where there is more around it.
 *
 * Each form is tried at the start of every word. So that the time stays linear, a repeat that can be followed by a
 * mismatch must have a bound.
 */
const FORMS: Record<string, RegExp[]> = {
  recall: [
    /recall-[a-z]{2,8}-[a-z2-7]{52}/,
    // The admin page's cookie, and the code for its first passkey.
    /recall_admin=(?<key>[\w-]{43})/,
    /[B-DF-HJ-NP-TV-XZ]{4}(?:-[B-DF-HJ-NP-TV-XZ]{4}){3}(?![\w-])/,
    // The owner may choose a root token of any form.
    /RECALL_TOKEN["']? ?[=:] ?["']?(?<key>\w[\w+/=-]{15,})/,
  ],
  "1password": [/A3-[A-Z0-9]{6}-[A-Z0-9-]{11,12}(?:-[A-Z0-9]{5}){3}/],
  age: [/AGE-SECRET-KEY-1[A-Z0-9]{58}/],
  airtable: [/pat[A-Za-z0-9]{14}\.[a-f0-9]{64}/],
  alibaba: [/LTAI[A-Za-z0-9]{20}\b/],
  anthropic: [/sk-ant-[a-z]{2,8}\d\d-[\w-]{32,}/],
  artifactory: [/AKCp[A-Za-z0-9]{69}/, /cmVmd[A-Za-z0-9]{59}\b/],
  atlassian: [/AT[AC]TT3[\w=-]{100,}/, /ATBB[A-Za-z0-9]{32}\b/],
  aws: [
    /ABSK[A-Za-z0-9+/]{100,}/,
    /bedrock-api-key-[A-Za-z0-9+/]{100,}/,
    /(?:secret[ _]?access[ _]?key|aws_secret_key|session_?token)\W{1,8}(?<key>[a-z0-9+/]{40,})/i,
  ],
  azure: [
    /(?:STORAGE_(?:ACCOUNT_)?KEY|[Aa]ccount[-_]key)["']?[\s=:]{1,4}["']?(?<key>[A-Za-z0-9+/]{86})==/,
    /(?:Account|(?:Shared)?Access)Key=(?<key>[A-Za-z0-9+/]{40,})/,
    // Keys that carry a mark: those of storage, Cosmos DB and others; of the AI services and DevOps; of Entra ID.
    /(?<![+/])[A-Za-z0-9+/]{76}(?:\+ASt|ACDb|\+ABa|\+AMC|APIM)[A-Za-z0-9+/]{6}==/,
    /[A-Za-z0-9]{52}JQQJ9[9DH][A-Za-z0-9]{26}/,
    /[\w~.-]{3}\dQ~[\w~.-]{31,34}/,
    // A shared access signature in a URL.
    /(?<=[?&;])sig=(?<key>[A-Za-z0-9%+/]{43,80}?)(?:=|%3[Dd])/,
  ],
  brevo: [/xkeysib-[a-f0-9]{64}-[A-Za-z0-9]{16}/],
  digitalocean: [/do[opr]_v1_[a-f0-9]{64}/],
  discord: [
    /discord(?:app)?\.com\/api\/webhooks\/\d{17,20}\/(?<key>[\w-]{60,})/,
    /[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{38}\b/,
  ],
  doppler: [/dp\.(?:pt|st|sa|ct)\.(?:[\w-]{1,40}\.)?[A-Za-z0-9]{40,}/],
  fly: [/fm[12][ar]?_[A-Za-z0-9+/]{100,}/, /fo1_[\w-]{43}/],
  github: [/gh[oprsu]_[A-Za-z0-9]{36,}/],
  gitlab: [/gl(?:pat|dt|rt|ptt|cbt|ft|ffct|imt|oas|soat|agent)-[\w-]{20,}/, /GR1348941[\w-]{20}/],
  google: [/AIza[\w-]{35}/, /GOCSPX-[\w-]{28}/, /ya29\.(?:[a-z]\.)?[\w-]{30,}/, /1\/\/0[\w-]{40,}/],
  "hashicorp-vault": [/hv[sbr]\.[\w-]{24,}/],
  heroku: [/HRKU-[\w-]{36,}/],
  huggingface: [/(?:hf|api_org)_[A-Za-z0-9]{34}\b/],
  // Matched from the claims, so that an attempt reads no further than the dots on either side. Those that are left out
  // belong to the keys of Supabase's local stack, which are the same for everybody.
  jwt: [
    /(?<=\.)(?=ey)(?<=eyJ[\w-]{10,8192}\.)(?!eyJpc3MiOiJzdXBhYmFzZS1kZW1v)[\w-]{10,65536}\.(?<key>[\w-]{20,})/,
  ],
  mailchimp: [/[a-f0-9]{32}-us\d\d?\b/],
  mailgun: [/(?<![-_])key-[a-f0-9]{32}\b/],
  mapbox: [/sk\.eyJ[\w-]{40,512}\.(?<key>[\w-]{22})/],
  netlify: [/nf[pcoub]_[A-Za-z0-9]{36}/],
  newrelic: [/NRAK-[A-Z0-9]{27}/],
  notion: [/secret_[A-Za-z0-9]{43}\b/],
  npm: [/_authToken=["']?(?<key>[\w+/=-]{20,})/],
  openai: [/sk-(?:proj|svcacct|admin)-[\w-]{40,}/, /sk-[A-Za-z0-9]{32,}/],
  openrouter: [/sk-or-v1-[a-f0-9]{64}/],
  openshift: [/sha256~[\w-]{43}/],
  perplexity: [/pplx-[A-Za-z0-9]{48}/],
  planetscale: [/pscale_(?:tkn|pw|oauth)_[\w=.-]{32,}/],
  postman: [/PMAK-[a-f0-9]{24}-[a-f0-9]{34}/],
  privatekey: [
    // An Ed25519 or X25519 key without its PEM lines; a whole PEM file in base64, as Kubernetes keeps it; a JWK.
    /MC4CAQAwBQYDK2V[uw]BCIE(?<key>[A-Za-z0-9+/]{43})/,
    /LS0tLS1CRUdJTi[A-Za-z0-9]{0,20}(?:UFJJVkFURSBLRV|BSSVZBVEUgS0VZ|QUklWQVRFIEtFW)[A-Za-z0-9+/]{80,}/,
    /(?<=")d" ?: ?"(?<key>[\w-]{43,})/,
    // WireGuard's.
    /(?:Private|Preshared)Key ?= ?(?<key>[A-Za-z0-9+/]{43})=/,
  ],
  pulumi: [/pul-[a-f0-9]{40}/],
  pypi: [/pypi-AgE[\w-]{12}(?<key>[\w-]{40,})/],
  replicate: [/r8_[A-Za-z0-9]{37}/],
  resend: [/re_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\b/],
  rubygems: [/rubygems_[a-f0-9]{48}/],
  sendgrid: [/SG\.[\w-]{22}\.[\w-]{43}/],
  sentry: [/sntry[su]_[\w+/=]{60,}/],
  slack: [/xox[es]-\d[\w-]{30,}/, /hooks\.slack\.com\/(?:workflows|triggers)\/(?<key>[A-Za-z0-9/]{43,})/],
  sonar: [/sq[apu]_[a-f0-9]{40}/],
  square: [/sq0(?:atp|csp)-[\w-]{22,}/],
  stripe: [/[rs]k_(?:live|test|prod)_[A-Za-z0-9]{16,}/, /whsec_[A-Za-z0-9+/]{24,}/],
  supabase: [/sbp_[a-f0-9]{40}/, /sb_secret_[\w-]{20,}/],
  tailscale: [/tskey-[A-Za-z0-9-]{16,}/],
  teams: [/webhook\.office\.com\/webhookb2\/[\w@-]{73}\/IncomingWebhook\/(?<key>[a-f0-9]{32})/],
  telegram: [/(?:bot)?\d{8,12}:(?<key>AA[\w-]{33})/],
  terraform: [/[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}/],
  twilio: [/SK[a-f0-9]{32}\b/],
  xai: [/xai-[A-Za-z0-9]{80}/],
};

const RULES = Object.entries(FORMS).flatMap(([rule, forms]) =>
  forms.map(({ source, flags }) => ({
    rule,
    pattern: new RegExp(`(?<![A-Za-z0-9](?<!%3D|%20))${source}`, `g${flags}`),
  })),
);

export function* findKeys(text: string): Generator<Finding> {
  for (const { rule, pattern } of RULES) {
    for (const match of text.matchAll(pattern))
      if (!isPlaceholderKey(match.groups?.key ?? match[0])) yield findingAt(rule, match);
  }
}
