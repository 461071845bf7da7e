// A `buf generate` plugin that writes the API reference: an opening, and then the protos' own comments.
import { readFileSync } from "node:fs";
import { getOption, ScalarType } from "@bufbuild/protobuf";
import { nestedTypes } from "@bufbuild/protobuf/reflect";
import { createEcmaScriptPlugin, getComments, runNodeJs } from "@bufbuild/protoplugin";

const OPENING = readFileSync(new URL("protoc-gen-api.md", import.meta.url), "utf8").trim();

const about = (desc) => (getComments(desc).leading ?? "").trim().replace(/\s*\n\s*/g, " ");
const nameOf = ({ typeName }) => typeName.replace("recall.v1.", "");
const link = (desc) =>
  desc.typeName.startsWith("recall.")
    ? `[${nameOf(desc)}](#${nameOf(desc).replaceAll(".", "").toLowerCase()})`
    : desc.name;

function table(header, rows) {
  if (rows.length === 0) return "No fields.";
  const lines = [header, header.map(() => "---"), ...rows];
  return lines
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");
}

function typeOf(field) {
  const named = field.message ?? field.enum;
  const type = named ? link(named) : ScalarType[field.scalar].toLowerCase();
  return field.fieldKind === "list"
    ? `list of ${type}`
    : field.proto.proto3Optional
      ? `optional ${type}`
      : type;
}

const fieldsOf = ({ fields }) =>
  table(
    ["Field", "Type", "Meaning"],
    fields.map((field) => [`\`${field.name}\``, typeOf(field), about(field)]),
  );

function describeCall(method, access) {
  const roles = access.message.field.roles.enum;
  const callers = getOption(method, access).roles.map((role) => roles.value[role].localName.toLowerCase());
  const answer = method.methodKind === "unary" ? "Response" : "Each message of the stream";
  return [
    ...[`### ${method.name}`, about(method), `Roles: ${callers.join(", ")}.`],
    ...["**Request**", fieldsOf(method.input), `**${answer}**`, fieldsOf(method.output)],
  ];
}

function describeType(type) {
  const values = () =>
    table(
      ["Value", "Meaning"],
      type.values.map((value) => [`\`${value.name}\``, about(value)]),
    );
  return [`### ${nameOf(type)}`, about(type), type.kind === "enum" ? values() : fieldsOf(type)];
}

function write(schema) {
  const { files } = schema;
  const access = files.flatMap(({ extensions }) => extensions).find(({ name }) => name === "access");
  const services = files.flatMap((file) => file.services);
  const ofCalls = services.flatMap(({ methods }) => methods).flatMap(({ input, output }) => [input, output]);
  const types = files
    .flatMap((file) => [...nestedTypes(file)])
    .filter((type) => (type.kind === "message" || type.kind === "enum") && !ofCalls.includes(type));
  const blocks = [
    OPENING.replace("SERVICES", services.map(link).join(", ")),
    ...services.flatMap((service) => [
      ...[`## ${service.name}`, about(service)],
      ...service.methods.flatMap((method) => describeCall(method, access)),
    ]),
    "## Types",
    ...types.sort((a, b) => a.typeName.localeCompare(b.typeName, "en")).flatMap(describeType),
  ];
  schema.generateFile("api.md").print(blocks.filter(Boolean).join("\n\n"));
}

runNodeJs(createEcmaScriptPlugin({ name: "protoc-gen-api", version: "v1", generateTs: write }));
