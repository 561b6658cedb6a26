// Faults and warnings, from the server and from this tab. Each stays until it is dealt with.

import { find, setText, showRows } from "./dom.js";
import { act } from "./server.js";
import { state, update, watch } from "./store.js";

function allNotices() {
  const { notices = [], items = [] } = state.project ?? {};
  const failed = [...new Set(items.map((item) => item.fault).filter(Boolean))];
  const remedy = { label: "Retry", act: () => act("retry") };
  return [
    ...failed.map((text) => ({ id: text, kind: "fault", text, remedy })),
    ...notices
      .filter(({ text }) => !failed.includes(text))
      .map((notice) => ({ ...notice, dismiss: () => act("dismiss", { id: notice.id }) })),
    ...state.notices.map((notice) => ({
      ...notice,
      dismiss: () => update({ notices: state.notices.filter((other) => other !== notice) }),
    })),
  ];
}

function fillRow(row, { kind, text, remedy, dismiss }) {
  row.className = kind;
  setText(find("p", row), text);
  setText(find(".remedy", row), remedy?.label ?? "");
  find(".remedy", row).hidden = !remedy;
  find(".remedy", row).onclick = () => {
    remedy.act();
    dismiss?.();
  };
  find(".dismiss", row).hidden = !dismiss;
  find(".dismiss", row).onclick = dismiss;
}

watch(
  () => [state.project, state.notices],
  () => showRows(find("#notices"), "#notice-row", allNotices(), fillRow),
);
