// Each module shows or controls one part of the page, and sets itself up when it is imported.
// They share only the store, which mirrors the project that the server holds (view_model.py).

import "./command.js";
import "./findings.js";
import "./frames.js";
import "./items.js";
import "./keys.js";
import "./library.js";
import "./notices.js";
import "./panel.js";
import "./pointer.js";
import "./recovery.js";
import "./results.js";
import "./settings.js";
import "./stage.js";
import "./status.js";
import "./transport.js";
import { drawIcons } from "./dom.js";
import { keepInSync } from "./server.js";

drawIcons(document);
keepInSync();
