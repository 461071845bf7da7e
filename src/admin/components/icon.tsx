/** Outlines on a 24-unit grid. */
const PATHS = {
  overview: "M4 4h7v9H4zM15 4h5v5h-5zM15 13h5v7h-5zM4 17h7v3H4z",
  note: "M6 3h8l5 5v13H6zM14 3v5h5M9.5 13h6M9.5 17h4",
  folder: "M3 6h6l2 2.5h10V19H3z",
  device: "M5 5h14v11H5zM2.5 19.5h19",
  session: "M3.5 5h17v14h-17zM7.5 9.5l3 2.5-3 2.5M13 15h3.5",
  merge: "M6 3v18M6 5c0 6 5 8 13 8M16 10l3 3-3 3",
  shield: "M12 3l7.5 3v6c0 4.5-3.5 7.5-7.5 9-4-1.5-7.5-4.5-7.5-9V6zM9 12l2.2 2.2L15 10",
  key: "M12 15.5a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0zM10.8 12.2L20 3M16.5 6.5l3 3",
  search: "M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0zM15.5 15.5L20 20",
  alert: "M12 4l9.5 16h-19zM12 10v4.5M12 17.3v.2",
  check: "M5 12.5l4.5 4.5L19 7.5",
  copy: "M9 9h11v11H9zM15 5V4H4v11h1",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
