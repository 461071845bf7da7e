/** The build puts the bundled hook here, as JSON. */
declare const HOOK_PROGRAM: string;

/** The hook's code, by file name. */
export const HOOK_FILES: Record<string, string> = JSON.parse(HOOK_PROGRAM);
