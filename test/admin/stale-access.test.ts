import { browserTest } from "../support/browser.js";
import { addMember } from "../support/people.js";

const setLimits = (server, id) => (projects, readOnly) =>
  server.root.enrollment.setLimits({ id, limits: { projects, readOnly } });

/** Each makes something called `ana`, and returns how to change its access from elsewhere. */
const KINDS = {
  async people(server) {
    await addMember(server, "ana");
    return (team, readOnly) => server.root.people.limitPerson({ name: "ana", grant: { team, readOnly } });
  },
  async tokens(server) {
    const { token } = await server.root.enrollment.createToken({ name: "ana", expiresInDays: 1 });
    return setLimits(server, token.id);
  },
  devices: async (server) => setLimits(server, (await server.enroll({ name: "ana" })).id),
};

for (const [view, create] of Object.entries(KINDS)) {
  browserTest(`a stale dialog under ${view} widens nothing, and shows what holds`, async (t, tab) => {
    const change = await create(tab.server);
    const dialog = tab.page.getByRole("dialog");
    const [patterns, readOnly] = [dialog.getByRole("textbox"), dialog.getByRole("checkbox")];
    const open = () => tab.page.getByRole("button", { name: /^Change the \w+ of ana$/ }).click();
    const rowSays = (text) => tab.page.locator(".row .details").getByText(text).waitFor();
    await tab.signInWithToken(`#/${view}`);
    await open();
    const before = await patterns.inputValue();

    await change(["acme/app"], true);
    await tab.refresh();
    await rowSays(/^Reads (the team notes of )?acme\/app$/);
    t.deepEqual([await patterns.inputValue(), await readOnly.isChecked()], [before, false]);
    await tab.confirm("Save");
    await tab.sees(/changed elsewhere.*Nothing was changed/);
    await dialog.getByText("acme/app matches").waitFor();
    t.deepEqual([await patterns.inputValue(), await readOnly.isChecked()], ["acme/app", true]);

    // This time the page has not heard of the change when it saves.
    const polls = await tab.hold("List(People|Tokens|Devices)");
    await change(["acme/web"], false);
    await tab.confirm("Save");
    await tab.sees(/changed elsewhere.*Nothing was changed/);
    polls.release();
    await dialog.getByText("acme/web matches").waitFor();

    await readOnly.check();
    await tab.loseAnswer("(SetLimits|LimitPerson)");
    await tab.confirm("Save");
    await tab.sees("answer was lost");
    await rowSays(/^Reads (the team notes of )?acme\/web$/);
    await tab.confirm("Save");
    await tab.sees(/^(Limits|Grant) changed$/);
  });
}
