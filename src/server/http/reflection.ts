import {
  createRegistry,
  type DescFile,
  type DescService,
  type MessageInitShape,
  toBinary,
} from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import {
  Code,
  ConnectError,
  createConnectRouter,
  createContextKey,
  createContextValues,
  type HandlerContext,
} from "@connectrpc/connect";
import {
  ServerReflection,
  type ServerReflectionRequest,
  type ServerReflectionResponseSchema,
} from "../../../gen/grpc/reflection/v1/reflection_pb.js";
import { ServerReflection as AlphaReflection } from "../../../gen/grpc/reflection/v1alpha/reflection_pb.js";
import { MAX_MANAGEMENT_BODY_BYTES } from "../../protocol/limits.js";
import type { Context } from "../context.js";
import type { Route } from "./exchange.js";
import type { Gate } from "./gate.js";
import { ROUTER_OPTIONS, refuse, sendUniversalResponse, toRefusal, toUniversalRequest } from "./rpc.js";

/** A client needs one question for each file and service; this is several times that. */
const MAX_QUESTIONS = 200;

/** Tells the log that a stream failed, which its status does not show. */
const ON_ERROR = createContextKey(() => {});

type Question = ServerReflectionRequest["messageRequest"];
type Answer = MessageInitShape<typeof ServerReflectionResponseSchema>["messageResponse"];

const withImports = (file: DescFile): DescFile[] => [
  ...new Set([file, ...file.dependencies.flatMap(withImports)]),
];

/**
 * gRPC reflection, open to all since the schema is public. It is a two-way stream, so it alone is not buffered at
 * the gate.
 */
export function reflectionRoutes(context: Context, gate: Gate, served: DescService[]): [string, Route][] {
  const services = [...served, ServerReflection, AlphaReflection];
  const files = [...new Set(services.flatMap(({ file }) => withImports(file)))];
  const registry = createRegistry(...files);

  function describe(file: DescFile | undefined): Answer {
    if (!file)
      return { case: "errorResponse", value: { errorCode: Code.NotFound, errorMessage: "no such name" } };
    const fileDescriptorProto = withImports(file).map(({ proto }) =>
      toBinary(FileDescriptorProtoSchema, proto),
    );
    return { case: "fileDescriptorResponse", value: { fileDescriptorProto } };
  }

  function answer(question: Question): Answer {
    switch (question.case) {
      case "listServices":
        return {
          case: "listServicesResponse",
          value: { service: services.map(({ typeName }) => ({ name: typeName })) },
        };
      case "fileByFilename":
        return describe(files.find(({ proto }) => proto.name === question.value));
      case "fileContainingSymbol":
        // A method is not in the registry, but its service is.
        return describe(
          (registry.get(question.value) ?? registry.get(question.value.replace(/\.\w+$/, "")))?.file,
        );
      case "fileContainingExtension": {
        const extended = registry.getMessage(question.value.containingType);
        return describe(extended && registry.getExtensionFor(extended, question.value.extensionNumber)?.file);
      }
      case "allExtensionNumbersOfType": {
        const extensionNumber = files
          .flatMap(({ extensions }) => extensions)
          .filter(({ extendee }) => extendee.typeName === question.value)
          .map(({ number }) => number);
        return {
          case: "allExtensionNumbersResponse",
          value: { baseTypeName: question.value, extensionNumber },
        };
      }
      case undefined:
        return describe(undefined);
    }
  }

  async function* serverReflectionInfo(
    requests: AsyncIterable<ServerReflectionRequest>,
    { values, signal }: HandlerContext,
  ) {
    let asked = 0;
    try {
      for await (const request of requests) {
        if (++asked > MAX_QUESTIONS)
          throw new ConnectError("too many questions; open a new stream", Code.ResourceExhausted);
        yield {
          validHost: request.host,
          originalRequest: request,
          messageResponse: answer(request.messageRequest),
        };
      }
    } catch (error) {
      if (!signal.aborted) values.get(ON_ERROR)();
      throw error;
    }
  }

  const router = createConnectRouter({ ...ROUTER_OPTIONS, readMaxBytes: MAX_MANAGEMENT_BODY_BYTES });
  // The two versions differ in name alone, so the older one is served with the newer one's messages.
  const { input, output } = ServerReflection.method.serverReflectionInfo;
  for (const { method } of [ServerReflection, AlphaReflection]) {
    router.rpc({ ...method.serverReflectionInfo, input, output }, serverReflectionInfo);
  }

  return router.handlers.map((handler) => [
    handler.requestPath,
    async (exchange) => {
      exchange.logged.call = handler.method.name;
      const request = toUniversalRequest(exchange);
      const contextValues = createContextValues().set(ON_ERROR, () => {
        exchange.logged.reason = "invalid_argument";
      });
      const response = await gate.count(exchange).then(
        () => handler({ ...request, contextValues }),
        (error) => refuse(handler, request, toRefusal(context, exchange, error)),
      );
      await sendUniversalResponse(exchange, response);
    },
  ]);
}
