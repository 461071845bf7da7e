import { type DescMessage, type MessageShape, toBinary } from "@bufbuild/protobuf";
import type { Interceptor } from "@connectrpc/connect";
import { createAsyncIterable, encodeEnvelope } from "@connectrpc/connect/protocol";
import type { Clock } from "../protocol/clock.js";
import { VERSION } from "../protocol/version.js";
import { parsePrivateKey } from "../signing/keys.js";
import { signRequest } from "../signing/sign-request.js";

/** A bearer token, or an enrolled device with its PKCS#8 PEM key. */
export type Credential = { token: string } | { deviceId: string; privateKey: string };

export const DEFAULT_AGENT = `recall/${VERSION} (${process.platform}-${process.arch})`;

interface Options {
  credential: Credential | undefined;
  clock: Clock;
  agent: string | undefined;
  /** gRPC frames every message, where Connect frames those of streams only. */
  enveloped: boolean;
}

/** Identifies each attempt. It must run last, on a binary and uncompressed transport, to sign the bytes that are sent. */
export function credentialInterceptor({
  credential,
  clock,
  agent = DEFAULT_AGENT,
  enveloped,
}: Options): Interceptor {
  const token = credential && "token" in credential ? credential.token : undefined;
  if (token !== undefined && !/^[\x21-\x7e]+$/.test(token)) {
    throw new TypeError("a token is printable ASCII without spaces; check that it was copied whole");
  }
  const device = credential &&
    "deviceId" in credential && {
      keyId: credential.deviceId,
      privateKey: parsePrivateKey(credential.privateKey),
    };

  return (next) => async (request) => {
    request.header.set("user-agent", agent);
    if (token) request.header.set("authorization", `Bearer ${token}`);
    if (!device) return next(request);

    const messages: MessageShape<DescMessage>[] = [];
    if (request.stream) for await (const message of request.message) messages.push(message);
    else messages.push(request.message);
    const frames = messages.map((message) => toBinary(request.method.input, message));
    const body = Buffer.concat(
      enveloped || request.stream ? frames.map((frame) => encodeEnvelope(0, frame)) : frames,
    );

    const headers = signRequest({
      method: "POST",
      url: new URL(request.url),
      body,
      now: clock.now(),
      ...device,
    });
    for (const [name, value] of Object.entries(headers)) request.header.set(name, value);
    return next(request.stream ? { ...request, message: createAsyncIterable(messages) } : request);
  };
}
