import { createPrivateKey, randomUUID } from "node:crypto";
import { create, toBinary } from "@bufbuild/protobuf";
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { encodeEnvelope } from "@connectrpc/connect/protocol";
import { BatchPushRequestSchema, PushRequestSchema } from "../src/sdk/index.js";
import { signRequest } from "../src/signing/sign-request.js";
import { uniqueId } from "../src/signing/unique-id.js";
import { medians, type Row, ratio } from "./figures.js";
import { httpPost, sendGrpc, sendHttp } from "./load.js";
import { editsOf, manyNotes } from "./notes.js";
import { startBaseline, startEtcd, startRecall, TOKEN } from "./rig.js";

const ROUNDS = 5;
const LANES = 64;
const BEARER = { authorization: `Bearer ${TOKEN}` };
const JSON_TYPE = { "content-type": "application/json" };
const projectKey = "bench/writes";

type Edit = ReturnType<ReturnType<typeof editsOf>>;

/** For each lane, `length` edits of a note of its own. */
function lanesOf<Request>(lanes: number, length: number, encode: (edit: Edit) => Request): Request[][] {
  return Array.from({ length: lanes }, () => {
    const edit = editsOf(`${randomUUID()}.md`);
    return Array.from({ length }, () => encode(edit()));
  });
}

function postSync(server: { url: string }, lanes: number, length: number) {
  const url = new URL("/sync", server.url);
  const encode = ({ filePath, content, baseSha256 }: Edit) => {
    const body = { project_key: projectKey, file_path: filePath, content, base_sha256: baseSha256 };
    return httpPost(url, { ...BEARER, ...JSON_TYPE }, Buffer.from(JSON.stringify(body)));
  };
  return sendHttp(url, lanesOf(lanes, length, encode));
}

async function push(
  server: { url: string },
  identify: (url: URL, body: Uint8Array) => Record<string, string>,
) {
  const url = new URL("/recall.v1.SyncService/Push", server.url);
  const encode = (edit: Edit) => {
    const body = toBinary(
      PushRequestSchema,
      create(PushRequestSchema, { projectKey, pushId: uniqueId(), ...edit }),
    );
    return httpPost(url, { "content-type": "application/proto", ...identify(url, body) }, body);
  };
  return (await sendHttp(url, lanesOf(LANES, 100, encode))).perSecond;
}

async function batchPush(server: { url: string }) {
  const notes = manyNotes(1000);
  const key = randomUUID();
  const frames = Array.from({ length: 10 }, () => {
    const files = notes.map((edit) => ({ ...edit(), pushId: uniqueId() }));
    return encodeEnvelope(
      0,
      toBinary(BatchPushRequestSchema, create(BatchPushRequestSchema, { projectKey: key, files })),
    );
  });
  return (
    notes.length * (await sendGrpc(new URL("/recall.v1.SyncService/BatchPush", server.url), BEARER, [frames]))
  );
}

async function etcdJson(etcd: { url: string }) {
  const url = new URL("/v3/kv/put", etcd.url);
  const encode = ({ filePath, content }: Edit) =>
    httpPost(url, JSON_TYPE, Buffer.from(JSON.stringify({ key: btoa(filePath), value: btoa(content) })));
  return (await sendHttp(url, lanesOf(LANES, 60, encode))).perSecond;
}

function etcdGrpc(etcd: { url: string }) {
  const { LengthDelimited } = WireType;
  const encode = ({ filePath, content }: Edit) =>
    encodeEnvelope(
      0,
      new BinaryWriter()
        .tag(1, LengthDelimited)
        .string(filePath)
        .tag(2, LengthDelimited)
        .string(content)
        .finish(),
    );
  return sendGrpc(new URL("/etcdserverpb.KV/Put", etcd.url), {}, lanesOf(LANES, 100, encode));
}

export async function writes(): Promise<Row[]> {
  const [recall, floor, idle, etcd] = [
    await startRecall(),
    await startBaseline("floor"),
    await startBaseline("idle-connect"),
    await startEtcd(),
  ];
  const { deviceId: keyId, privateKey: pem } = await recall.enroll("sync");
  const privateKey = createPrivateKey(pem);

  const got = await medians(ROUNDS, {
    plain: async () => (await postSync(recall, LANES, 150)).perSecond,
    floor: async () => (await postSync(floor, LANES, 150)).perSecond,
    etcdJson: async () => (etcd ? etcdJson(etcd) : Number.NaN),
    alone: async () => (await postSync(recall, 1, 1000)).medianMs,
    floorAlone: async () => (await postSync(floor, 1, 1000)).medianMs,
    token: () => push(recall, () => BEARER),
    idle: () => push(idle, () => BEARER),
    signed: () =>
      push(recall, (url, body) =>
        signRequest({ method: "POST", url, body, keyId, privateKey, now: Date.now() }),
      ),
    batch: () => batchPush(recall),
    etcdGrpc: async () => (etcd ? etcdGrpc(etcd) : Number.NaN),
  });
  for (const server of [recall, floor, idle, etcd]) await server?.stop();

  return [
    ratio("`POST /sync`, 64 connections", "/s", got.plain, ["the floor", got.floor], { atLeast: 0.7 }),
    ratio("The same", "/s", got.plain, ["etcd's JSON gateway", got.etcdJson], { atLeast: 1 }),
    ratio("`POST /sync`, one connection, median", " ms", got.alone, ["the floor", got.floorAlone], {
      atMost: 1.5,
    }),
    ratio("Connect `Push`, token, 64 in flight", "/s", got.token, ["an idle handler", got.idle], {
      atLeast: 0.7,
    }),
    ratio("Signed `Push`, 64 in flight", "/s", got.signed, ["with the token", got.token], { atLeast: 0.6 }),
    ratio("`BatchPush`, notes", "/s", got.batch, ["etcd's gRPC puts", got.etcdGrpc], { atLeast: 2 }),
  ];
}
