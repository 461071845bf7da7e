// A `buf generate` plugin that writes the OpenAPI document which the server serves as /openapi.json.
import { getOption, ScalarType } from "@bufbuild/protobuf";
import { createEcmaScriptPlugin, getComments, runNodeJs } from "@bufbuild/protoplugin";

const about = (desc) =>
  getComments(desc)
    .leading?.trim()
    .replace(/\s*\n\s*/g, " ");
const nameOf = ({ typeName }) => typeName.replace("recall.v1.", "");
const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const json = (schema) => ({ "application/json": { schema } });
const STRING = { type: "string" };

/** As protobuf writes them in JSON, where a 64-bit number is a string. */
const SCALARS = {
  [ScalarType.STRING]: STRING,
  [ScalarType.BOOL]: { type: "boolean" },
  [ScalarType.BYTES]: { type: "string", contentEncoding: "base64" },
  [ScalarType.DOUBLE]: { type: "number" },
  [ScalarType.INT32]: { type: "integer", format: "int32" },
  [ScalarType.SINT32]: { type: "integer", format: "int32" },
  [ScalarType.UINT32]: { type: "integer", format: "int64", minimum: 0, maximum: 2 ** 32 - 1 },
  [ScalarType.UINT64]: { type: "string", pattern: "^[0-9]+$" },
};

const ERRORS = {
  RpcError: {
    type: "object",
    required: ["code"],
    properties: {
      code: { ...STRING, description: "A Connect code, such as `not_found`." },
      message: { ...STRING, description: "The cause and the remedy, for people." },
      details: {
        type: "array",
        items: { type: "object", properties: { type: STRING, value: STRING, debug: ref("ErrorDetail") } },
      },
    },
  },
  PlainError: { type: "object", required: ["error"], properties: { error: STRING } },
};

/** `/v1/note` is no RPC, so the protos do not describe it. */
function notePath() {
  const parameter = (place, name, description, more) => ({
    name,
    in: place,
    description,
    schema: STRING,
    ...more,
  });
  const markdown = { "text/markdown": { schema: STRING } };
  const headers = { ETag: { description: "The note's SHA-256, in quotes.", schema: STRING } };
  const refusal = (description) => ({ description, content: json(ref("PlainError")) });
  const operation = (name, description, parameter, responses) => ({
    tags: ["Note"],
    operationId: `${name}Note`,
    description,
    parameters: [parameter],
    responses: { ...responses, 412: refusal("A condition failed."), default: refusal("A refusal.") },
  });
  const source = parameter("query", "source_env", "The writer's name. Ignored for a signed request.");
  const wait = parameter("query", "wait_seconds", "How long to wait for a change before answering 304.", {
    schema: { type: "integer", minimum: 0, maximum: 30 },
  });
  const missing = refusal("There is no such note.");
  const unchanged = { description: "The note has an entity tag of If-None-Match.", headers };

  return {
    parameters: [
      parameter("query", "project_key", "Such as `acme/app`.", { required: true }),
      parameter("query", "file_path", "Such as `MEMORY.md`.", { required: true }),
      parameter("header", "If-Match", "Act only if the note has one of these entity tags."),
      parameter(
        "header",
        "If-None-Match",
        "Act only if it has none of them; with `*`, only if there is no note.",
      ),
    ],
    get: operation("Get", "Reads a note.", wait, {
      200: { description: "The note, byte for byte.", headers, content: markdown },
      304: unchanged,
      404: missing,
    }),
    head: {
      ...operation("Head", "Reads a note's headers alone.", wait),
      responses: {
        200: { description: "The note exists.", headers },
        304: unchanged,
        default: { description: "As for GET." },
      },
    },
    put: {
      ...operation("Put", "Makes the body the note. Its former text stays in the history.", source, {
        201: { description: "The note was created.", headers },
        204: { description: "The note was replaced.", headers },
      }),
      requestBody: { description: "UTF-8 text of at most 5 MiB.", required: true, content: markdown },
    },
    delete: operation("Delete", "Deletes a note. Its text stays in the history.", source, {
      204: { description: "The note was deleted." },
      404: missing,
    }),
  };
}

/** Returns a reference to a message, and adds it to `schemas` with all that it names. */
function refer(message, schemas) {
  if (message.typeName === "google.protobuf.Struct") return { type: "object" };
  const name = nameOf(message);
  if (!schemas[name]) {
    schemas[name] = { type: "object", description: about(message) };
    schemas[name].properties = Object.fromEntries(
      message.fields.map((field) => [field.name, schemaOf(field, schemas)]),
    );
  }
  return ref(name);
}

function schemaOf(field, schemas) {
  const item = field.message
    ? refer(field.message, schemas)
    : field.enum
      ? { ...STRING, enum: field.enum.values.map(({ name }) => name) }
      : SCALARS[field.scalar];
  if (!item) throw new Error(`${field} has a type that SCALARS lacks`);
  const whole = { list: { type: "array", items: item }, map: { type: "object", additionalProperties: item } };
  return {
    ...(whole[field.fieldKind] ?? item),
    description: about(field),
    deprecated: field.deprecated || undefined,
  };
}

function describeCall(method, access, schemas) {
  const { value: roleByNumber } = access.message.field.roles.enum;
  const roles = getOption(method, access).roles.map((role) => roleByNumber[role].localName.toLowerCase());
  const request = refer(method.input, schemas);
  // An unknown field is refused in a request, while an answer may gain fields.
  schemas[nameOf(method.input)].additionalProperties = false;
  return {
    tags: [method.parent.name],
    // Two services may have a method of one name, but their requests are named apart.
    operationId: method.input.name.replace(/Request$/, ""),
    description: `${about(method)} Roles: ${roles.join(", ")}.`,
    security: roles.includes("anyone") ? [] : undefined,
    requestBody: { required: true, content: json(request) },
    responses: {
      200: {
        description: "Fields that are empty, 0 or false are left out.",
        content: json(refer(method.output, schemas)),
      },
      default: { description: "A refusal.", content: json(ref("RpcError")) },
    },
  };
}

function write(schema) {
  const find = (kind, name) => schema.files.flatMap((file) => file[kind]).find((desc) => desc.name === name);
  const services = schema.files.flatMap((file) => file.services);
  const schemas = { ...ERRORS };
  refer(find("messages", "ErrorDetail"), schemas);
  const calls = services
    .flatMap(({ methods }) => methods)
    .filter(({ methodKind }) => methodKind === "unary")
    .map((method) => [
      `/${method.parent.typeName}/${method.name}`,
      { post: describeCall(method, find("extensions", "access"), schemas) },
    ]);

  const document = {
    openapi: "3.1.0",
    info: {
      title: "Recall",
      version: "v1",
      description: "Every unary RPC in JSON, and notes as raw Markdown.",
    },
    tags: [
      { name: "Note", description: "One note as raw Markdown." },
      ...services.map((service) => ({ name: service.name, description: about(service) })),
    ],
    security: [{ token: [] }],
    paths: { "/v1/note": notePath(), ...Object.fromEntries(calls) },
    components: { securitySchemes: { token: { type: "http", scheme: "bearer" } }, schemas },
  };
  const file = schema.generateFile("openapi.ts");
  file.print("// @generated by scripts/protoc-gen-openapi.js from the protos.\n");
  file.print(`export const OPENAPI: object = ${JSON.stringify(document, null, 2)};`);
}

runNodeJs(createEcmaScriptPlugin({ name: "protoc-gen-openapi", version: "v1", generateTs: write }));
