import { api } from "../api.js";
import { Badge, Page } from "../components/layout.js";
import { ListCard } from "../components/list.js";
import { count } from "../format.js";
import { usePages } from "../pages.js";
import { noteHref } from "../route.js";
import { NoteRow } from "./overview.js";

export function ClashList() {
  const pages = usePages(["clashes"], "clashes", api.admin.listClashes);
  const { total = 0 } = pages.answer ?? {};
  return (
    <Page
      title="Clashes"
      trail={[["Notes", "#/notes"]]}
      about="Notes in which two machines changed the same words."
    >
      <ListCard
        title="Last changed first"
        pages={pages}
        actions={total > 0 && <Badge tone="warn">{count(total, "note")}</Badge>}
        empty={["check", "No clashes", "Every edit has merged, or has been settled."]}
      >
        {(note) => <NoteRow key={noteHref(note)} note={note} icon="alert" />}
      </ListCard>
    </Page>
  );
}
