import type { Database } from "better-sqlite3";

export type Connection = Database;

/** Booleans are bound as 0 and 1, undefined as NULL, and objects other than bytes as JSON. */
export type Parameter = string | number | boolean | Uint8Array | object | undefined;

/** Runs queries. Rows come with camelCase keys, NULL as undefined, and BOOLEAN and JSON columns decoded. */
export interface Reader {
  get<Row>(sql: string, ...parameters: Parameter[]): Row | undefined;
  all<Row>(sql: string, ...parameters: Parameter[]): Row[];
  /** Reads lazily. Nothing may write until the loop ends. */
  each<Row>(sql: string, ...parameters: Parameter[]): Iterable<Row>;
  /** The first column of the first row. */
  value<Value>(sql: string, ...parameters: Parameter[]): Value | undefined;
  /** The first column of every row. */
  values<Value>(sql: string, ...parameters: Parameter[]): Value[];
}

export interface Sql extends Reader {
  /** Returns the number of rows changed. */
  run(sql: string, ...parameters: Parameter[]): number;
}

/** Where a list of rows, newest first, continues. */
export interface Page {
  before: number;
  size: number;
}

function bind(parameter: Parameter): unknown {
  if (typeof parameter === "boolean") return Number(parameter);
  if (typeof parameter === "object" && !(parameter instanceof Uint8Array)) return JSON.stringify(parameter);
  return parameter ?? null;
}

/** A statement, with what it takes to turn its arrays of values into rows. */
function prepare(db: Connection, sql: string) {
  const statement = db.prepare<unknown[], unknown[]>(sql);
  const columns = (statement.reader ? statement.raw().columns() : []).map(({ name, type }) => ({
    key: name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()),
    type,
  }));

  function decode<Row>(values: unknown[]): Row {
    const row: Record<string, unknown> = {};
    columns.forEach(({ key, type }, index) => {
      const value = values[index];
      if (value === null) row[key] = undefined;
      else if (type === "BOOLEAN") row[key] = value === 1;
      else row[key] = type === "JSON TEXT" ? JSON.parse(String(value)) : value;
    });
    return row as Row;
  }
  return { statement, decode };
}

export function createSql(db: Connection): Sql {
  const cache = new Map<string, ReturnType<typeof prepare>>();

  function prepared(sql: string) {
    let entry = cache.get(sql);
    if (!entry) {
      entry = prepare(db, sql);
      cache.set(sql, entry);
    }
    return entry;
  }

  return {
    get<Row>(sql: string, ...parameters: Parameter[]) {
      const { statement, decode } = prepared(sql);
      const values = statement.get(parameters.map(bind));
      return values && decode<Row>(values);
    },
    all<Row>(sql: string, ...parameters: Parameter[]) {
      const { statement, decode } = prepared(sql);
      return statement.all(parameters.map(bind)).map(decode<Row>);
    },
    *each<Row>(sql: string, ...parameters: Parameter[]) {
      const { statement, decode } = prepared(sql);
      for (const values of statement.iterate(parameters.map(bind))) yield decode<Row>(values);
    },
    value: <Value>(sql: string, ...parameters: Parameter[]) =>
      (prepared(sql).statement.get(parameters.map(bind))?.[0] ?? undefined) as Value | undefined,
    values: <Value>(sql: string, ...parameters: Parameter[]) =>
      prepared(sql)
        .statement.all(parameters.map(bind))
        .map(([first]) => first as Value),
    run: (sql, ...parameters) => prepared(sql).statement.run(parameters.map(bind)).changes,
  };
}

export const columnName = (key: string) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/** Inserts a row whose camelCase keys name the columns. Queries on the path of every push spell theirs out instead. */
export function insertRow(db: Sql, table: string, row: object): void {
  const columns = Object.keys(row).map(columnName);
  db.run(`INSERT INTO ${table} (${columns}) VALUES (${columns.map(() => "?")})`, ...Object.values(row));
}
