// The command line that makes the result on the stage, or else the one that Run would make.

import { find, make, setAddress, setText } from "./dom.js";
import { projectAddress } from "./server.js";
import { viewedRendering, watchProject } from "./store.js";

const [code, copy] = [find("#command code"), find("#copy")];

function commandOf(project) {
  const rendering = viewedRendering();
  const { command = "", inputs = [] } = rendering ?? project.edit ?? {};
  const hasMasks = Boolean(rendering) || !project.items.some((item) => item.progress || item.fault);
  return [command, JSON.stringify(inputs), hasMasks, rendering?.id, project.id];
}

function showCommand(command, inputs, hasMasks, rendering) {
  setText(code, command);
  code.title = command;
  setText(copy, "Copy");
  copy.hidden = !command;
  const about = command
    ? "The same from a terminal, in a folder that holds:"
    : "The command for a terminal will be shown here.";
  setText(find("#command-about"), about);
  const links = JSON.parse(inputs).map((name) => {
    const link = make("a", { textContent: name, download: name });
    setAddress(link, hasMasks && projectAddress("/inputs", { name, rendering }));
    return link;
  });
  find("#inputs").replaceChildren(...links);
}

copy.onclick = async () => {
  await navigator.clipboard.writeText(code.textContent);
  setText(copy, "Copied");
};

watchProject(commandOf, showCommand);
