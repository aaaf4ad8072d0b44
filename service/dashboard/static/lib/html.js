// Templates make DOM nodes, never markup, so whatever is put into one stays text.
import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export const html = htm.bind(h);
export { useEffect, useLayoutEffect, useMemo, useRef, useState } from "../vendor/hooks.js";
