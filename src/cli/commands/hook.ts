import type { Command } from "commander";
import { runHook } from "../../hook/hook.js";
import { examples } from "../options.js";

export function define(command: Command): void {
  examples(command, `echo '{"hook_event_name":"Stop"}' | recall hook`)
    .description("Answers one Claude Code event, as the hooks from 'recall init' do. It always exits 0.")
    // To Claude Code, the exit code for wrong usage means "do not stop".
    .allowUnknownOption()
    .allowExcessArguments()
    .action(() => runHook(() => import("../../hook/try-sync.js")));
}
